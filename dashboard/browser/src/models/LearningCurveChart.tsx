import type { LearningCurve } from "../api/types";
import { Plot } from "../charts/Plot";
import { decimal, plural } from "../ui/format";
import { Notice } from "../ui/status";
import { scoreName } from "./measures";

const VERDICTS = { rising: "Yes.", flat: "Hardly.", unsure: "It is not clear." };

export function LearningCurveChart({ curve: { points, by_pixels, verdict, advice } }: { curve: LearningCurve }) {
  const name = scoreName(by_pixels);
  const line = points.map(({ share, objects, score, low, high }) => ({
    x: share * 100,
    y: score,
    range: [low, high] as const,
    note: `${plural(objects, "label")}: ${name} ${decimal(score)} (${decimal(low)} to ${decimal(high)})`,
  }));
  return (
    <>
      <Notice tone={verdict === "unsure" ? "plain" : "good"}>
        <strong>{VERDICTS[verdict]}</strong> {advice}
      </Notice>
      <Plot
        label={`Learning curve. ${line.map(({ note }) => note).join("; ")}`}
        x={{ title: "Share of the training ground (%)", max: 100 }}
        y={{ title: `Held-out ${name}, with a 90% interval`, max: 1 }}
        series={[{ label: name, points: line, hasDots: true }]}
      />
    </>
  );
}
