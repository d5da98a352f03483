import { memo } from "preact/compat";
import { Plot } from "../charts/Plot";
import { Figures } from "../ui/facts";
import { count, decimal, plural } from "../ui/format";
import { doing } from "../jobs/progress";
import { Notice } from "../ui/status";
import type { Loop } from "./shapes";
import { RetryLoop } from "./states";

const FEW = 30; // answers of the rarer kind, below which a curve says little

/** Drawn again only when the judge has changed, so that no key press waits for a chart. */
const Curves = memo(({ curve, rates }: { curve: Loop["curve"]; rates: number[] }) => {
  const now = curve.at(-1);
  const [right, wrong] = [now?.right ?? 0, now?.wrong ?? 0];
  const basis = `${plural(right + wrong, "answer")} (${count(right)} yes)`;
  if (now?.roc_area == null) {
    return (
      <section class="stack close">
        <h3>How good is the judge?</h3>
        <p class="muted small">
          One question in ten is drawn at random and kept as an audit sample. Curves appear here once it has both kinds
          of answer. {right + wrong > 0 && `So far it has ${basis}.`}
        </p>
      </section>
    );
  }
  const roc = (now.true_positive_rates ?? []).map((y, place) => ({ x: rates[place]!, y }));
  const learning = curve.flatMap(({ edits, roc_area, right, wrong }) => {
    const note = `${decimal(roc_area)} on ${plural(right + wrong, "audit answer")}`;
    return roc_area == null ? [] : { x: edits, y: roc_area, note };
  });
  return (
    <>
      <figure class="stack close">
        <figcaption class="row apart">
          <h3>ROC</h3>
          <span class="muted small">Area {decimal(now.roc_area)}</span>
        </figcaption>
        <Plot
          label="ROC curve"
          x={{ title: "False positive rate", max: 1 }}
          y={{ title: "True positive rate", max: 1 }}
          series={[{ label: "ROC", points: [{ x: 0, y: 0 }, ...roc] }]}
        />
      </figure>
      <figure class="stack close">
        <h3>Learning curve</h3>
        <Plot
          label="Learning curve"
          x={{ title: "The team's labels" }}
          y={{ title: "ROC area", max: 1 }}
          series={[{ label: "ROC area", points: learning, hasDots: learning.length < 8 }]}
        />
      </figure>
      <p class="muted small basis">
        Both come only from the audit sample: {basis}, drawn at random and never taught.
        {Math.min(right, wrong) < FEW && " That is few, so expect jumps."}
      </p>
    </>
  );
});

const Doing = ({ isBusy, children }: { isBusy: boolean; children: string }) => (
  <li class={isBusy ? "doing busy" : "doing"}>{children}</li>
);

function network({ is_retraining, round, model_id, edits }: Loop) {
  if (!is_retraining) return model_id ? "The network is trained" : "The network waits for more labels";
  return `${edits ? "The network is retraining" : "Looking for candidates"}${round ? `. ${doing(round)}` : ""}`;
}

export function SidePanel({ loop, own }: { loop: Loop; own: number }) {
  return (
    <aside class="side-panel" aria-label="Progress">
      <section class="stack">
        <Figures of={{ "Your labels": count(own), "The team's": count(loop.edits - loop.own_edits + own) }} />
        {loop.error ? (
          <Notice tone="danger">
            <p>Learning has stopped. {loop.error}</p>
            <RetryLoop />
          </Notice>
        ) : (
          <ul class="muted small">
            <Doing isBusy={loop.is_following}>
              {loop.is_following ? "The judge is following the labels" : "The judge is up to date"}
            </Doing>
            <Doing isBusy={loop.is_retraining}>{network(loop)}</Doing>
          </ul>
        )}
      </section>
      <Curves curve={loop.curve} rates={loop.false_positive_rates} />
    </aside>
  );
}
