import { useProject } from "../app/context";
import { Field } from "../ui/fields";
import type { Entries } from "../ui/Form";
import type { Loop } from "./shapes";

/** The settings that an operator may want before the first question. */
export function LoopFields({ loop }: { loop: Loop }) {
  const { target } = useProject();
  return (
    <div class="fields">
      {target !== "roofs" && (
        <Field
          name="size_m"
          label="Typical size (m)"
          hint={`How far across ${target === "crowns" ? "a crown is" : "the first patches are"}. Optional.`}
          type="number"
          step="any"
          min={0}
          placeholder={String(loop.usual_size_m)}
          defaultValue={loop.size_m ?? ""}
        />
      )}
      <Field
        name="repeat_share"
        label="Shown twice (%)"
        hint="A second labeler gets these blind, to measure agreement."
        type="number"
        step="any"
        min={0}
        max={50}
        required
        defaultValue={Number((loop.repeat_share * 100).toFixed(6))}
      />
    </div>
  );
}

export const loopSettings = ({ number }: Entries) => ({
  size_m: number("size_m") ?? null,
  repeat_share: number("repeat_share")! / 100,
});
