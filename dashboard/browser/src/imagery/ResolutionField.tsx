import { Field } from "../ui/fields";

export const ResolutionField = ({ required }: { required?: boolean }) => (
  <Field
    name="resolution_m"
    label="Resolution, in metres a pixel"
    hint="Only for images with no georeferencing."
    type="number"
    step="any"
    min={0}
    required={required}
  />
);
