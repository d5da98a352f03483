import { Undo2 } from "lucide-preact";
import type { Model } from "../api/types";
import { act, ActionButton } from "../ui/actions";
import { Figures } from "../ui/facts";
import { decimal, plural } from "../ui/format";
import { Card } from "../ui/Page";
import { ScoreSlider } from "../ui/ScoreSlider";
import { Notice } from "../ui/status";
import { useSettled } from "../ui/useSettled";
import { changeModel } from "./changeModel";
import { CurveCharts } from "./CurveCharts";
import { nearest, scoreName, versionName } from "./measures";

/** A model's curves, on which its threshold is set. */
export function Threshold({ model, rival }: { model: Model; rival?: Model }) {
  const { curve, trained_threshold } = model;
  const save = (threshold: number) =>
    act(
      () => changeModel(model, { threshold }),
      `${versionName(model)} now keeps scores of ${decimal(threshold)} and more.`,
    );
  const [threshold, move] = useSettled(model.threshold, save);
  const place = nearest(curve?.thresholds ?? [], threshold);
  const others = rival?.curve ? [{ label: versionName(rival), curve: rival.curve, threshold: rival.threshold }] : [];
  const reset = model.threshold !== trained_threshold && (
    <ActionButton icon={Undo2} action={() => changeModel(model, { threshold: null })}>
      Back to {decimal(trained_threshold)}
    </ActionButton>
  );
  const about = `Later detections keep what scores at least this.${curve ? " Click a curve to set it." : ""}`;
  return (
    <Card title={`Threshold of version ${model.number}`} about={about} actions={reset}>
      <div class="columns">
        <ScoreSlider
          label="Least score"
          value={threshold}
          min={curve?.thresholds[0] ?? 0.01}
          max={0.99}
          onMove={move}
        />
        {curve && (
          <Figures
            of={{
              Precision: decimal(curve.precision[place]),
              Recall: decimal(curve.recall[place]),
              [scoreName(curve.by_pixels)]: decimal(curve.score[place]),
            }}
          />
        )}
      </div>
      {curve ? (
        <>
          <CurveCharts curves={[{ label: versionName(model), curve, threshold }, ...others]} onPick={move} />
          <p class="muted small">
            From {plural(curve.objects, "label")} on {plural(model.held_out_blocks, "block")} of ground that training
            did not see.
          </p>
        </>
      ) : (
        <Notice>
          This version has no curves, since no labelled ground was held out. An evaluation on other images draws them.
        </Notice>
      )}
    </Card>
  );
}
