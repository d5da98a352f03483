import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { decimal } from "./format";

interface Props {
  label: string;
  value: number;
  min: number;
  max: number;
  onMove: (value: number) => void;
  /** Drawn above the track. */
  children?: ComponentChildren;
}

export function ScoreSlider({ label, onMove, children, ...range }: Props) {
  const id = useId();
  return (
    <div class="field grow">
      <label for={id} class="row apart">
        {label} <strong aria-hidden>{decimal(range.value)}</strong>
      </label>
      {children}
      <input
        id={id}
        type="range"
        step={0.01}
        min={range.min}
        max={range.max}
        value={range.value}
        onInput={(event) => onMove(event.currentTarget.valueAsNumber)}
      />
    </div>
  );
}
