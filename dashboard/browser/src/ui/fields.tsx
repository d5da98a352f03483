import type { ComponentChildren, ComponentProps } from "preact";
import { useContext, useId, useRef } from "preact/hooks";
import { FieldErrors } from "./Form";

interface Labelled {
  name: string;
  label: string;
  hint?: string;
}

export interface Option {
  value: string | number;
  label: string;
  about?: string;
}

function useField({ name, hint }: Labelled) {
  const id = useId();
  const error = useContext(FieldErrors)[name];
  const note = (error || hint) && (
    <p id={`${id}-note`} class={error ? "field-error" : "muted small"} role={error ? "alert" : undefined}>
      {error || hint}
    </p>
  );
  return { note, control: { id, name, "aria-invalid": !!error, "aria-describedby": note ? `${id}-note` : undefined } };
}

export function Field({ name, label, hint, ...input }: Labelled & ComponentProps<"input">) {
  const { note, control } = useField({ name, label, hint });
  return (
    <div class="field">
      <label for={control.id}>{label}</label>
      <input autocomplete="off" {...control} {...input} />
      {note}
    </div>
  );
}

interface SelectProps extends Labelled {
  options: Option[];
  /** With `onChange` it is the value; without, only the first value. */
  value?: string | number;
  onChange?: (value: string) => void;
}

export function Select({ options, value, onChange, ...field }: SelectProps) {
  const { note, control } = useField(field);
  const held = onChange && { value };
  return (
    <div class="field">
      <label for={control.id}>{field.label}</label>
      <select {...control} {...held} onChange={(event) => onChange?.(event.currentTarget.value)}>
        {options.map((option) => (
          <option key={option.value} value={option.value} {...{ defaultSelected: option.value === value }}>
            {option.label}
          </option>
        ))}
      </select>
      {note}
    </div>
  );
}

function Group({ children, ...field }: Labelled & { children: ComponentChildren }) {
  const { note } = useField(field);
  return (
    <fieldset class="field">
      <legend>{field.label}</legend>
      {children}
      {note}
    </fieldset>
  );
}

/** One of a few, each with a line about it. By default the first is chosen. */
export function Choices({
  options,
  chosen = options[0]?.value,
  ...field
}: Labelled & { options: Option[]; chosen?: Option["value"] }) {
  return (
    <Group {...field}>
      <div>
        {options.map(({ value, label, about }) => (
          <label key={value} class="choice">
            <input type="radio" name={field.name} value={value} defaultChecked={value === chosen} />
            <span>
              <strong>{label}</strong>
              <span class="muted small">{about}</span>
            </span>
          </label>
        ))}
      </div>
    </Group>
  );
}

/** Any of many. All are chosen, unless `chosen` says which. */
export function Checks({ options, chosen, ...field }: Labelled & { options: Option[]; chosen?: Option["value"][] }) {
  const list = useRef<HTMLDivElement>(null);
  function toggleAll() {
    const boxes = [...list.current!.querySelectorAll("input")];
    const isAll = boxes.every((box) => box.checked);
    for (const box of boxes) box.checked = !isAll;
  }
  return (
    <Group {...field}>
      {options.length > 3 && (
        <button type="button" class="link small all" onClick={toggleAll}>
          All or none
        </button>
      )}
      <div ref={list} class="checks">
        {options.map(({ value, label, about }) => (
          <Check
            key={value}
            name={field.name}
            value={value}
            defaultChecked={chosen?.includes(value) ?? true}
            label={
              <>
                <span class="grow clip">{label}</span>
                <span class="muted small">{about}</span>
              </>
            }
          />
        ))}
      </div>
    </Group>
  );
}

export function Check({ label, ...input }: { label: ComponentChildren } & Omit<ComponentProps<"input">, "label">) {
  return (
    <label class="check">
      <input type="checkbox" {...input} />
      {label}
    </label>
  );
}
