import { X } from "lucide-preact";
import { api, at, body } from "../api/client";
import { useAnswer } from "../api/queries";
import type { Described } from "../api/types";
import { useProject } from "../app/context";
import { TARGETS } from "../projects/targets";
import { Button } from "../ui/Button";
import { Facts, Figures } from "../ui/facts";
import { area, brief, decimal, words } from "../ui/format";
import { Loaded } from "../ui/status";

const MOST_CONTRIBUTIONS = 6;

function Contributions({ object: { contributions, features } }: { object: Described }) {
  const largest = Object.entries(contributions).slice(0, MOST_CONTRIBUTIONS);
  const most = Math.max(...largest.map(([, pull]) => Math.abs(pull)));
  if (!(most > 0)) return null;
  return (
    <section class="stack close">
      <h3>What moved its score</h3>
      <p class="muted small">Down or up, against a typical object here.</p>
      <ul class="contributions">
        {largest.map(([name, pull]) => (
          <li key={name}>
            <span class="clip" title={name}>
              {words(name)}
            </span>
            <span class="muted">{decimal(features[name])}</span>
            <span
              class="pull"
              role="img"
              aria-label={`${decimal(pull)} in log-odds`}
              title={`${decimal(pull)} in log-odds`}
            >
              <span class={pull < 0 ? "against" : "for"} style={{ width: `${(50 * Math.abs(pull)) / most}%` }} />
            </span>
          </li>
        ))}
      </ul>
    </section>
  );
}

const Operators = ({ object }: { object: Described }) => (
  <section class="stack close">
    <h3>Operators that made it</h3>
    <ol class="path">
      {object.steps.map(({ operator, settings, summary }) => (
        <li>
          <strong>{operator}</strong>{" "}
          <span class="muted">
            {Object.entries(settings)
              .map(([name, value]) => `${name}=${value}`)
              .join(", ")}
          </span>
          <p class="muted small">{summary}</p>
        </li>
      ))}
    </ol>
  </section>
);

function metres(value?: number | null, spread?: number | null) {
  return value != null && `${decimal(value, 1)}${spread == null ? "" : ` ± ${decimal(spread, 1)}`} m`;
}

function Description({ object }: { object: Described }) {
  const { score, area_m2, diameter_m, height_m, height_sd_m, eaves_m, features } = object;
  const sizes = { Diameter: metres(diameter_m), Height: metres(height_m, height_sd_m), Eaves: metres(eaves_m) };
  return (
    <>
      <Figures of={{ Score: decimal(score), Area: area(area_m2) }} />
      {Object.values(sizes).some(Boolean) && <Facts of={sizes} />}
      <Contributions object={object} />
      <Operators object={object} />
      <details>
        <summary>All {Object.keys(features).length} features</summary>
        <Facts of={Object.fromEntries(Object.entries(features).map(([name, value]) => [words(name), brief(value)]))} />
      </details>
    </>
  );
}

interface Props {
  jobId: number;
  imageId: number;
  number: number;
  onClose: () => void;
}

export function Inspector({ jobId, imageId, number, onClose }: Props) {
  const object = at({ job_id: jobId, image_id: imageId, number });
  const ask = () => body(api.GET("/api/v1/jobs/{job_id}/images/{image_id}/objects/{number}", object));
  const described = useAnswer(["object", object], ask, { isFixed: true, keepsLast: true });
  return (
    <aside class="card inspector" aria-label="Selected object">
      <header class="row tight">
        <h2 class="grow">
          {TARGETS[useProject().target].thing} {described.data?.id ?? number}
        </h2>
        <Button kind="quiet" icon={X} label="Close" onClick={onClose} />
      </header>
      <Loaded query={described}>{(loaded) => <Description object={loaded} />}</Loaded>
    </aside>
  );
}
