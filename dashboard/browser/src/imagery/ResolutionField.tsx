import { Field } from "../ui/fields";

export const ResolutionField = () => (
  <Field
    name="resolution_m"
    label="Resolution, in metres a pixel"
    hint="Only for images with no georeferencing."
    type="number"
    step="any"
    min={0}
  />
);
