// The groups of fields in the forms that start jobs, each with the function that reads it.

import { useModels } from "../api/reads";
import type { Training } from "../api/types";
import { useProject } from "../app/context";
import { Field, Select } from "../ui/fields";
import type { Entries } from "../ui/Form";
import { Loaded } from "../ui/status";

export const POLICIES: Record<NonNullable<Training["policy"]>, string> = {
  "per-object": "Judge each object",
  "least-commitment": "Least commitment",
  "best-first": "Best first",
  static: "One fixed path",
};
const APPROXIMATORS: Record<NonNullable<Training["approximator"]>, string> = { linear: "Linear", snow: "SNoW" };

const optionsOf = (titles: Record<string, string>) =>
  Object.entries(titles).map(([value, label]) => ({ value, label }));

export const StepsField = () => (
  <Field name="steps" label="Training steps" type="number" min={1} placeholder="Automatic" />
);
export const SeedField = () => <Field name="seed" label="Seed" type="number" min={0} placeholder="0" />;
export const DepthField = () => (
  <Field name="depth" label="Most operators in a path" type="number" min={1} placeholder="Default" />
);
export const OperatorsField = () => (
  <Field
    name="operators"
    label="Operators"
    placeholder="standard"
    hint="standard, classical, all, or names with commas."
  />
);

export const TrainingFields = () => (
  <>
    <OperatorsField />
    <div class="fields">
      <StepsField />
      <SeedField />
      <Select name="policy" label="Policy" options={optionsOf(POLICIES)} />
      <Select name="approximator" label="Approximator of Q-values" options={optionsOf(APPROXIMATORS)} />
      <DepthField />
      <Field name="price" label="Price of CPU time" type="number" step="any" min={0} placeholder="None" />
    </div>
  </>
);

export const readTraining = ({ number, text }: Entries) => ({
  operators: text("operators") || undefined,
  steps: number("steps"),
  seed: number("seed"),
  policy: text("policy") as Training["policy"],
  approximator: text("approximator") as Training["approximator"],
  depth: number("depth"),
  price: number("price"),
});

const ANGLES = {
  sun_azimuth_deg: "Sun azimuth (°)",
  sun_elevation_deg: "Sun elevation (°)",
  view_azimuth_deg: "View azimuth (°)",
  off_nadir_deg: "Off nadir (°)",
};

export const AngleFields = () => (
  <details>
    <summary>Sun and view, for shadows and heights</summary>
    <div class="form">
      <Field
        name="time"
        label="Time of the flight"
        placeholder="2024-08-20T11:30+02:00"
        hint="With its zone. Or give the sun's angles."
      />
      <div class="fields">
        {Object.entries(ANGLES).map(([name, label]) => (
          <Field name={name} label={label} type="number" step="any" />
        ))}
      </div>
    </div>
  </details>
);

export const readAngles = ({ number, text }: Entries) => ({
  time: text("time") || undefined,
  ...Object.fromEntries(Object.keys(ANGLES).map((name) => [name, number(name)])),
});

export function ModelField({ chosen }: { chosen?: number }) {
  const { id, current_model_id } = useProject();
  return (
    <Loaded query={useModels(id)}>
      {(models) => {
        const options = models.map(({ id, number, is_current }) => ({
          value: id,
          label: `Version ${number}${is_current ? " (current)" : ""}`,
        }));
        const rules = [{ value: "", label: "Built-in rules (no model yet)" }];
        return (
          <Select
            name="model_id"
            label="Model"
            value={chosen ?? current_model_id ?? ""}
            options={options.length ? options : rules}
          />
        );
      }}
    </Loaded>
  );
}
