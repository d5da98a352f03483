import type LineString from "ol/geom/LineString";
import type Polygon from "ol/geom/Polygon";
import DoubleClickZoom from "ol/interaction/DoubleClickZoom";
import DragPan from "ol/interaction/DragPan";
import DragZoom from "ol/interaction/DragZoom";
import type OlMap from "ol/Map";
import { useLayoutEffect } from "preact/hooks";
import { useMap } from "../map/MapView";
import { complain } from "../ui/Toasts";
import { Banner } from "./Banner";
import { Brush } from "./Brush";
import { Complete } from "./Complete";
import { Mend } from "./Mend";
import { pendingLooks } from "./PendingLayer";
import { Picker } from "./Picker";
import { Selection } from "./Selection";
import { Sketch } from "./Sketch";
import { featuresAt, inImage, isOutline, nameOf, type Picked, pickedOf, type Points, ringsOf } from "./things";
import { TOOLS } from "./tools";
import type { Editor } from "./useEditor";
import { Why } from "./Why";

const PROBES = 40; // along a line that splits

/** Double clicks and Shift belong to the tools, and the other buttons of the mouse move the map whatever the tool. */
function useEditingGestures(map: OlMap) {
  useLayoutEffect(() => {
    for (const each of map.getInteractions().getArray())
      if (each instanceof DoubleClickZoom || each instanceof DragZoom) each.setActive(false);
    map.addInteraction(new DragPan({ condition: ({ originalEvent }) => (originalEvent as PointerEvent).buttons > 1 }));
    map.getViewport()!.addEventListener("contextmenu", (event) => event.preventDefault());
  }, [map]);
}

export function ToolInHand({ editor }: { editor: Editor }) {
  const { image, edits, job, tool, selection, single, select, mended, suspect } = editor;
  const { map, frame } = useMap();
  const { hint } = TOOLS[tool];
  const changing = pendingLooks(edits.pending);
  const isFree = ({ thing }: Picked) => !changing.has(nameOf(thing));
  const isFreeOutline = (picked: Picked) => isFree(picked) && isOutline(picked);
  const putDown = () => editor.take("select");
  useEditingGestures(map);

  function draw(outline: Polygon) {
    editor.setDrawn({ outline, key: edits.make({ kind: "draw", rings: ringsOf(frame, outline) }) });
  }

  /** The outline in which most of a line lies. */
  function crossedBy(line: LineString) {
    const probes = Array.from({ length: PROBES }, (_, step) => line.getCoordinateAt((step + 0.5) / PROBES));
    const hits = probes.flatMap((probe) => featuresAt(map, map.getPixelFromCoordinate(probe)));
    const outlines = hits.map((hit) => pickedOf(hit, job?.id)).filter(isFreeOutline);
    const share = (one: Picked) => outlines.filter(({ thing }) => nameOf(thing) === nameOf(one.thing)).length;
    return outlines.toSorted((a, b) => share(b) - share(a))[0];
  }

  function split(line: LineString) {
    const thing = (single ?? crossedBy(line))?.thing;
    if (!thing) return complain(new Error("That line crosses no outline."));
    edits.make({ kind: "split", thing, line: inImage(frame, line).getCoordinates() as Points });
    select([]);
  }

  if (suspect) return <Why imageId={image.id} outline={suspect} edits={edits} onClose={editor.closeWhy} />;
  if (mended)
    return <Mend key={nameOf(mended)} imageId={image.id} thing={mended} edits={edits} onDone={() => select([])} />;
  switch (tool) {
    case "select":
      return (
        <Selection hint={hint} jobId={job?.id} selection={selection} edits={edits} accepts={isFree} onSelect={select} />
      );
    case "mend":
      return (
        <>
          <Picker jobId={job?.id} selection={[]} accepts={isFreeOutline} onSelect={(all) => select(all.slice(0, 1))} />
          <Banner hint={hint} />
        </>
      );
    case "split":
      return <Sketch key={tool} shape="line" hint={hint} onDrawn={split} onCancel={putDown} />;
    case "yes":
    case "no":
      return <Brush meaning={tool} hint={hint} edits={edits} onCancel={putDown} />;
    case "complete":
      return (
        <Complete
          hint={hint}
          shown={job && editor.summary.data && { job_id: job.id, least_score: editor.leastScore }}
          edits={edits}
          onCancel={putDown}
        />
      );
    default:
      return <Sketch key={tool} shape={tool} hint={hint} onDrawn={draw} onCancel={putDown} />;
  }
}
