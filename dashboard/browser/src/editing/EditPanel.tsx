import { CircleHelp, Contrast, EyeOff, Palette, Undo2 } from "lucide-preact";
import { useLocation } from "wouter-preact";
import type { ReadyImage } from "../api/types";
import { useProject } from "../app/context";
import { toProject } from "../app/links";
import { resultName } from "../explore/results";
import { KeyButton } from "../labeling/controls";
import { SaveStatus } from "../labeling/SaveStatus";
import { Select } from "../ui/fields";
import { ScoreSlider } from "../ui/ScoreSlider";
import { Loaded } from "../ui/status";
import { Legend } from "./Legend";
import { TOOLS, toolsFor } from "./tools";
import type { Editor } from "./useEditor";

function Detection({
  editor: { results, detections, job, summary, showResult, leastScore, setLeastScore },
}: {
  editor: Editor;
}) {
  const options = detections.map((each) => ({ value: each.id, label: resultName(each) }));
  if (!options.length)
    return (
      <Loaded query={results}>
        {() => <p class="muted">Nothing has been detected in this image yet. You can still draw.</p>}
      </Loaded>
    );
  return (
    <>
      <Select
        name="result"
        label="Detection"
        options={[...options, { value: "none", label: "None" }]}
        value={job?.id ?? "none"}
        onChange={showResult}
      />
      {job && (
        <Loaded query={summary}>
          {({ least_score }) => (
            <ScoreSlider
              label="Least score"
              value={leastScore}
              min={Math.floor(least_score * 100 + 1e-6) / 100}
              max={1}
              onMove={setLeastScore}
            />
          )}
        </Loaded>
      )}
    </>
  );
}

export function EditPanel({ editor, images }: { editor: Editor; images: ReadyImage[] }) {
  const { image, edits, tool, take, askWhy, mended, contrast, falseColour, bare } = editor;
  const { target } = useProject();
  const [, navigate] = useLocation();
  const tools = toolsFor(target);
  const hasInfrared = image.facts.bands > 3;
  const undo = () => (editor.select([]), edits.undo());

  return (
    <div class="map-panel">
      <section aria-label="Tools">
        <div class="tools">
          {tools.map((name) => (
            <KeyButton
              icon={TOOLS[name].icon}
              shortcut={TOOLS[name].key}
              isOn={name === tool}
              onPress={() => take(name)}
            >
              {TOOLS[name].title}
            </KeyButton>
          ))}
          {target === "roofs" && (
            <KeyButton icon={CircleHelp} shortcut="W" disabled={!askWhy} onPress={() => askWhy?.()}>
              Why?
            </KeyButton>
          )}
          <KeyButton icon={Undo2} shortcut="Z" disabled={!edits.canUndo || !!mended} onPress={undo}>
            Undo
          </KeyButton>
        </div>
        <SaveStatus />
      </section>
      <section aria-label="What is shown">
        <Select
          name="image"
          label="Image"
          options={images.map(({ id, name }) => ({ value: id, label: name }))}
          value={image.id}
          onChange={(id) => navigate(`${toProject(image.project_id, "edit")}?image=${id}`)}
        />
        <Detection editor={editor} />
      </section>
      <section aria-label="How it is shown">
        <div class="tools">
          <KeyButton icon={Contrast} shortcut="C" isOn={contrast.isOn} onPress={contrast.flip}>
            Contrast
          </KeyButton>
          <KeyButton icon={EyeOff} shortcut="H" isOn={bare.isOn} onPress={bare.flip}>
            Hide
          </KeyButton>
          {hasInfrared && (
            <KeyButton icon={Palette} shortcut="F" isOn={falseColour.isOn} onPress={falseColour.flip}>
              False colour
            </KeyButton>
          )}
        </div>
        <Legend />
      </section>
    </div>
  );
}
