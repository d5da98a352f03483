import type { Summary } from "../api/types";
import { useProject } from "../app/context";
import { TARGETS } from "../projects/targets";
import { Figures } from "../ui/facts";
import { area, count, decimal } from "../ui/format";
import { ScoreSlider } from "../ui/ScoreSlider";
import { totalsAt } from "./results";

const BAR_STEPS = 2;

interface Props {
  summary: Summary;
  leastScore: number;
  areCandidates: boolean;
  onMove: (leastScore: number) => void;
}

/** How many objects have each score. Heights are square roots, so that the doubtful few show beside the sure many. */
function Histogram({ counts, from, leastScore }: { counts: number[]; from: number; leastScore: number }) {
  const steps = Array.from({ length: Math.ceil((100 - from) / BAR_STEPS) }, (_, bar) => from + bar * BAR_STEPS);
  const sizes = steps.map((step) => counts[step]! - (step + BAR_STEPS < 100 ? counts[step + BAR_STEPS]! : 0));
  const most = Math.max(...sizes, 1);
  return (
    <div class="histogram" aria-hidden>
      {steps.map((step, bar) => (
        <span
          class={(step + BAR_STEPS) / 100 > leastScore ? "kept" : undefined}
          style={{ height: `${100 * Math.sqrt(sizes[bar]! / most)}%` }}
        />
      ))}
    </div>
  );
}

export function ScorePanel({ summary, leastScore, areCandidates, onMove }: Props) {
  const { things } = TARGETS[useProject().target];
  const totals = totalsAt(summary, leastScore);
  const from = Math.min(Math.floor(summary.least_score * 100 + 1e-6), 99);
  return (
    <>
      <div aria-live="polite">
        <Figures
          of={{
            [areCandidates ? "Candidates" : things]: count(totals.count),
            Area: !areCandidates && area(totals.area_m2),
          }}
        />
      </div>
      <ScoreSlider label="Least score" value={leastScore} min={from / 100} max={1} onMove={onMove}>
        <Histogram counts={summary.counts} from={from} leastScore={leastScore} />
      </ScoreSlider>
      <p class="muted small">
        The model's threshold is{" "}
        <button class="link" title="Go back to it" onClick={() => onMove(summary.threshold)}>
          {decimal(summary.threshold)}
        </button>
        . Click an object to see why it scored so.
      </p>
    </>
  );
}
