import { Download, Pentagon } from "lucide-preact";
import { useLocation } from "wouter-preact";
import type { ReadyImage } from "../api/types";
import { useIsOperator, useProject } from "../app/context";
import { toMap } from "../app/links";
import { StartJob } from "../jobs/StartJob";
import { FOUND, LABELLED } from "../map/styles";
import { Button } from "../ui/Button";
import { DialogButton } from "../ui/Dialog";
import { Check, Select } from "../ui/fields";
import { area, count, length } from "../ui/format";
import { Loaded } from "../ui/status";
import { DownloadForm } from "./DownloadForm";
import { resultName } from "./results";
import { ScorePanel } from "./ScorePanel";
import { Unfinished } from "./Unfinished";
import type { View } from "./useView";

const Legend = ({ colour, name, note }: { colour: string; name: string; note?: string }) => (
  <>
    <span class="swatch" style={{ color: colour }} />
    <span class="grow">{name}</span>
    <span class="muted small">{note}</span>
  </>
);

function Pickers({ view: { image, results, job, showResult }, images }: { view: View; images: ReadyImage[] }) {
  const [, navigate] = useLocation();
  const jobs = results.all.map((each) => ({ value: each.id, label: resultName(each) }));
  return (
    <section>
      <Select
        name="image"
        label="Image"
        hint={`${area(image.facts.area_m2)} at ${length(image.facts.resolution_m)} a pixel`}
        options={images.map(({ id, name }) => ({ value: id, label: name }))}
        value={image.id}
        onChange={(id) => navigate(toMap(image.project_id, { image: Number(id), result: job?.id }))}
      />
      {jobs.length > 0 && (
        <Select
          name="result"
          label="Result"
          options={[...jobs, { value: "none", label: "None" }]}
          value={job?.id ?? "none"}
          onChange={showResult}
        />
      )}
    </section>
  );
}

function Result({ view: { image, results, job, summary, leastScore, setLeastScore } }: { view: View }) {
  const isOperator = useIsOperator();
  if (!job) {
    const words = (total: number) => (total ? "No result is shown." : "Nothing has been detected in this image yet.");
    return <Loaded query={results.query}>{({ total }) => <p class="muted">{words(total)}</p>}</Loaded>;
  }
  if (job.state !== "delivered") return <Unfinished job={job} />;
  return (
    <Loaded query={summary}>
      {(loaded) => (
        <>
          <ScorePanel
            summary={loaded}
            leastScore={leastScore}
            areCandidates={job.kind === "candidates"}
            onMove={setLeastScore}
          />
          {isOperator && (
            <DialogButton button={{ kind: "primary", icon: Download, text: "Download" }} title="Download the result">
              <DownloadForm job={job} image={image} leastScore={leastScore} />
            </DialogButton>
          )}
        </>
      )}
    </Loaded>
  );
}

interface Props {
  view: View;
  images: ReadyImage[];
  showsResult: boolean;
  onShowResult: (isOn: boolean) => void;
  isDrawing: boolean;
  onDraw: (isOn: boolean) => void;
}

export function Panel({ view, images, showsResult, onShowResult, isDrawing, onDraw }: Props) {
  const { image, job, showsLabels, showLabels } = view;
  const { target, models } = useProject();
  return (
    <div class="map-panel">
      <Pickers view={view} images={images} />
      <section aria-label="Result">
        <Result view={view} />
      </section>
      <section>
        <fieldset>
          <legend>Layers</legend>
          {job && (
            <Check
              label={<Legend colour={FOUND} name="Found" />}
              checked={showsResult}
              onChange={() => onShowResult(!showsResult)}
            />
          )}
          <Check
            label={<Legend colour={LABELLED} name="Labels" note={count(image.labels)} />}
            checked={showsLabels}
            onChange={() => showLabels(!showsLabels)}
          />
        </fieldset>
        {useIsOperator() && (
          <div class="row fill">
            <StartJob job="detect" imageId={image.id} kind={job ? undefined : "primary"} />
            <Button
              icon={Pentagon}
              aria-pressed={isDrawing}
              disabled={!models && target !== "roofs"}
              onClick={() => onDraw(!isDrawing)}
            >
              Draw an area
            </Button>
          </div>
        )}
      </section>
    </div>
  );
}
