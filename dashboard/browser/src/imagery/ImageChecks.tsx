import { Link } from "wouter-preact";
import type { ReadyImage } from "../api/types";
import { useProject } from "../app/context";
import { toProject } from "../app/links";
import { Checks } from "../ui/fields";
import { area, plural } from "../ui/format";
import { Notice } from "../ui/status";

interface Props {
  images: ReadyImage[];
  name?: string;
  label?: string;
  hint?: string;
  chosen?: number[];
}

export function ImageChecks({ images, name = "image_ids", label = "Images", ...rest }: Props) {
  const options = images.map(({ id, name, labels, facts }) => ({
    value: id,
    label: name,
    about: labels ? `${plural(labels, "label")} · ${area(facts.area_m2)}` : area(facts.area_m2),
  }));
  return <Checks name={name} label={label} options={options} {...rest} />;
}

export const NeedsImagery = () => (
  <Notice>
    No image is ready. <Link href={toProject(useProject().id, "imagery")}>Add imagery</Link> first.
  </Notice>
);

export const NeedsLabels = () => (
  <Notice>
    No image has labels. <Link href={toProject(useProject().id, "labels")}>Import labels</Link> first.
  </Notice>
);
