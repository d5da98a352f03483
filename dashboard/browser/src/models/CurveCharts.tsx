import type { Curve } from "../api/types";
import { Plot } from "../charts/Plot";
import { decimal } from "../ui/format";
import { nearest, scoreName } from "./measures";

export interface NamedCurve {
  label: string;
  curve: Curve;
  threshold?: number;
}

type Measure = "precision" | "recall" | "false_positive_rate";

function seriesOf({ label, curve, threshold }: NamedCurve, across: Measure, up: Measure) {
  const points = curve.thresholds.flatMap((at, place) => {
    const [x, y] = [curve[across][place], curve[up][place]];
    const note = `Threshold ${decimal(at)}: precision ${decimal(curve.precision[place])}, recall ${decimal(curve.recall[place])}, ${scoreName(curve.by_pixels)} ${decimal(curve.score[place])}`;
    return x == null || y == null ? [] : { x, y, note, at };
  });
  const thresholds = points.map(({ at }) => at);
  return { label, points, marked: threshold === undefined ? undefined : nearest(thresholds, threshold) };
}

interface Props {
  curves: [NamedCurve, ...NamedCurve[]];
  /** Gets the threshold of the first curve at a click. */
  onPick?: (threshold: number) => void;
}

/** Precision against recall, and the ROC. */
export function CurveCharts({ curves, onPick }: Props) {
  const { average_precision, roc_area } = curves[0].curve;

  function chart(title: string, summary: string, [across, x]: [Measure, string], [up, y]: [Measure, string]) {
    const series = curves.map((curve) => seriesOf(curve, across, up));
    const { points } = series[0]!;
    return (
      <figure class="stack close">
        <figcaption class="row apart">
          <h3>{title}</h3>
          <span class="muted small">{summary}</span>
        </figcaption>
        {points.length ? (
          <Plot
            label={`${title} curve`}
            x={{ title: x, max: 1 }}
            y={{ title: y, max: 1 }}
            series={series}
            onPick={onPick && ((place) => onPick(points[place]!.at))}
          />
        ) : (
          <p class="plot blank">
            There is no curve, since{" "}
            {across === "recall" ? "nothing was found" : "there was no false alarm at any threshold"}.
          </p>
        )}
      </figure>
    );
  }

  return (
    <div class="columns">
      {chart(
        "Precision and recall",
        `Average precision ${decimal(average_precision)}`,
        ["recall", "Recall"],
        ["precision", "Precision"],
      )}
      {chart(
        "ROC",
        `Area ${decimal(roc_area)}`,
        ["false_positive_rate", "False positive rate"],
        ["recall", "True positive rate"],
      )}
    </div>
  );
}
