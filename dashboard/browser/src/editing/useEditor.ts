import type Polygon from "ol/geom/Polygon";
import { useMemo, useState } from "preact/hooks";
import type { ReadyImage } from "../api/types";
import { useProject } from "../app/context";
import { useResults, useSummary } from "../explore/results";
import { Frame } from "../map/Frame";
import { useAddress } from "../ui/address";
import { complain } from "../ui/Toasts";
import { useSettled } from "../ui/useSettled";
import { isOutline, type Picked, wholeOutline } from "./things";
import type { Tool } from "./tools";
import { useEdits } from "./useEdits";

function useSwitch() {
  const [isOn, setOn] = useState(false);
  return { isOn, flip: () => setOn(!isOn) };
}

/** All that the panel and the map share. */
export function useEditor(image: ReadyImage) {
  const { target } = useProject();
  const { text, number, change } = useAddress();
  const frame = useMemo(() => new Frame(image.facts), []);
  const edits = useEdits(image);

  const results = useResults(image.id);
  const detections = results.all.filter(({ kind, state }) => kind === "detect" && state === "delivered");
  const job =
    text("result") === "none" ? undefined : (detections.find(({ id }) => id === number("result")) ?? detections[0]);
  const summary = useSummary(job, image.id);
  const [leastScore, setLeastScore] = useSettled(number("score") ?? summary.data?.threshold ?? 0, (score) =>
    change({ score }),
  );

  const [tool, setTool] = useState<Tool>("select");
  const [selection, select] = useState<Picked[]>([]);
  const [drawn, setDrawn] = useState<{ key: string; outline: Polygon }>();
  const [suspect, setSuspect] = useState<Polygon>();
  const single = selection.length === 1 ? selection[0] : undefined;

  function take(next: Tool) {
    const keepsSelection = next === "select" || (["mend", "split"].includes(next) && single && isOutline(single));
    if (!keepsSelection) select([]);
    setSuspect(undefined);
    setTool(next);
  }

  async function inspectSelected() {
    const parts = (await wholeOutline(frame, image.id, single!.thing)).getPolygons();
    if (!parts.length) throw new Error("A point cannot be inspected. Draw the roof's outline.");
    setSuspect(parts.sort((a, b) => b.getArea() - a.getArea())[0]);
  }

  function asker() {
    if (target !== "roofs" || suspect || (tool === "mend" && single)) return undefined;
    if (single) return single.meaning === "complete" ? undefined : () => inspectSelected().catch(complain);
    return !selection.length && drawn && edits.stands(drawn.key) ? () => setSuspect(drawn.outline) : undefined;
  }

  function showResult(result: string) {
    select([]);
    change({ result, score: undefined });
  }

  return {
    image,
    frame,
    edits,
    results: results.query,
    detections,
    job,
    summary,
    showResult,
    leastScore,
    setLeastScore,
    tool,
    take,
    selection,
    single,
    select,
    setDrawn,
    suspect,
    /** Inspects the selected outline, or else the one just drawn. */
    askWhy: asker(),
    closeWhy: () => setSuspect(undefined),
    /** Its corners are being moved. */
    mended: tool === "mend" ? single?.thing : undefined,
    contrast: useSwitch(),
    falseColour: useSwitch(),
    bare: useSwitch(),
  };
}

export type Editor = ReturnType<typeof useEditor>;
