import { Check } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useJobs } from "../api/reads";
import { useProject } from "../app/context";
import { toMap, toProject } from "../app/links";
import { StartJob } from "../jobs/StartJob";
import { LinkButton, type Look } from "../ui/Button";
import { plural } from "../ui/format";
import { Card } from "../ui/Page";

interface Step {
  title: string;
  /** What there is of it. Nothing until the step is done. */
  done: string | false;
  about: string;
  action: (kind: Look["kind"]) => ComponentChildren;
}

function useSteps(): Step[] {
  const { id, target, images, labels, models, results } = useProject();
  const exports = useJobs({ project_id: id, kind: "export", state: "delivered", per_page: 1 }).data?.total ?? 0;
  const link = (href: string, text: string) => (kind: Look["kind"]) => (
    <LinkButton kind={kind} href={href}>
      {text}
    </LinkButton>
  );
  return [
    {
      title: "Add imagery",
      done: images > 0 && plural(images, "image"),
      about: "Upload aerial images, or take them from the server.",
      action: link(toProject(id, "imagery"), "Add imagery"),
    },
    {
      title: "Label, or import labels",
      done: labels > 0 && plural(labels, "label"),
      about: "A model learns from them. Answer yes or no, one key each, or bring files.",
      action: (kind) => (
        <div class="row end">
          {link(toProject(id, "labels"), "Import labels")(undefined)}
          {link(toProject(id, "label"), "Start labeling")(kind)}
        </div>
      ),
    },
    {
      title: "Train a model",
      done: models > 0 && plural(models, "version"),
      about: "It learns from your labels, and is scored on some that it did not see.",
      action: (kind) => <StartJob job="train" kind={kind} />,
    },
    {
      title: "Detect",
      done: results > 0 && plural(results, "result"),
      about:
        target === "roofs"
          ? "Map whole images. Built-in rules stand in until there is a model."
          : "Map whole images with the model.",
      action: (kind) => <StartJob job="detect" kind={kind} />,
    },
    {
      title: "Check and download",
      done: exports > 0 && plural(exports, "download"),
      about: "Set the score on the map, and take the result to your GIS.",
      action: link(toMap(id), "Open the map"),
    },
  ];
}

/** The way from a new image to a downloaded map, with the next step marked. */
export function NextSteps() {
  const steps = useSteps();
  const next = steps.findLastIndex((step) => step.done) + 1;
  return (
    <Card title="From imagery to a map" flush>
      <ol class="lines steps">
        {steps.map(({ title, done, about, action }, place) => (
          <li key={title} aria-current={place === next ? "step" : undefined}>
            <span class={done ? "step-mark done" : "step-mark"}>
              {done ? <Check role="img" aria-label="Done" /> : place + 1}
            </span>
            <div class="grow">
              <h3>{title}</h3>
              <p class="muted">{done || about}</p>
            </div>
            {action(place === next ? "primary" : undefined)}
          </li>
        ))}
      </ol>
    </Card>
  );
}
