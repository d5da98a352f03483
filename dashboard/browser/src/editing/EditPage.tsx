import { PenTool } from "lucide-preact";
import type { FeatureLike } from "ol/Feature";
import { useCallback, useMemo } from "preact/hooks";
import { useReadyImages } from "../api/reads";
import type { ReadyImage } from "../api/types";
import { useIsOperator, useProject } from "../app/context";
import { resultUrl, toProject } from "../app/links";
import { placeIn } from "../explore/MapPage";
import { ImageLayer } from "../map/ImageLayer";
import { everyLabel, LabelLayer, noLabel } from "../map/LabelLayer";
import { MapView, type Place } from "../map/MapView";
import { Marks } from "../map/Marks";
import { ResultLayer } from "../map/ResultLayer";
import { useAddress } from "../ui/address";
import { LinkButton } from "../ui/Button";
import { useTitle } from "../ui/Page";
import { Empty, Loaded } from "../ui/status";
import { complain } from "../ui/Toasts";
import { EditPanel } from "./EditPanel";
import { PendingLayer, pendingLooks } from "./PendingLayer";
import { COVERED, INVISIBLE, SELECTED } from "./styles";
import { nameOf, pickedOf } from "./things";
import { ToolInHand } from "./ToolInHand";
import { type Editor, useEditor } from "./useEditor";

const CLOSE_UP = 0.25; // map pixels to one of the screen

/** A slider or a tick box would keep the keys for itself. */
function backToMap({ target, detail: clicks }: MouseEvent) {
  if (clicks && target instanceof HTMLInputElement) document.querySelector<HTMLElement>(".map")!.focus();
}

function Overlays({ editor }: { editor: Editor }) {
  const { image, frame, edits, job, selection, mended } = editor;
  const { target } = useProject();
  const marks = useMemo(() => new Marks(frame, target !== "cover"), []);
  const summary = editor.summary.data;
  const isBare = editor.bare.isOn || !!editor.suspect;

  const restyle = useMemo(() => {
    const looks = pendingLooks(edits.pending);
    for (const { thing } of selection) looks.set(nameOf(thing), mended ? INVISIBLE : SELECTED);
    return (feature: FeatureLike) => looks.get(nameOf(pickedOf(feature, job?.id).thing));
  }, [edits.pending, selection, mended, job?.id]);
  const labelStyle = useCallback(
    (label: FeatureLike) =>
      restyle(label) ?? (target === "cover" && label.get("meaning") === "yes" ? COVERED : everyLabel(label)),
    [restyle],
  );

  return (
    <>
      <LabelLayer
        imageId={image.id}
        marks={marks}
        revision={edits.revision}
        onShown={edits.settle}
        style={isBare ? noLabel : labelStyle}
      />
      {job && summary && !isBare && (
        <ResultLayer
          url={resultUrl(job.id, image.id)}
          outlineLevel={summary.outline_level}
          leastScore={editor.leastScore}
          marks={marks}
          restyle={restyle}
        />
      )}
      <PendingLayer pending={edits.pending} />
    </>
  );
}

function ImageEditor({ image, images }: { image: ReadyImage; images: ReadyImage[] }) {
  const address = useAddress();
  const editor = useEditor(image);
  const [x, y, { rows, map_rows }] = [address.number("x"), address.number("y"), image.facts];
  const pointedAt: Place | undefined =
    x !== undefined && y !== undefined ? [x, (y * map_rows) / rows, CLOSE_UP] : undefined;
  return (
    <div
      class="map-page editor"
      onClick={backToMap}
      data-tool={editor.suspect ? undefined : editor.tool}
      data-contrast={editor.contrast.isOn}
    >
      <h1 class="unseen">Edit</h1>
      <EditPanel editor={editor} images={images} />
      <div class="map-frame" aria-busy={editor.edits.pending.length > 0}>
        <MapView
          frame={editor.frame}
          label={`Map of ${image.name}. Arrow keys move it, plus and minus zoom, Enter selects in the middle, and Space marks a corner there.`}
          start={pointedAt ?? placeIn(address.text("at"))}
          onMove={(place) => address.change({ image: image.id, at: place.join("_"), x: undefined, y: undefined })}
        >
          <ImageLayer
            imageId={image.id}
            falseColour={editor.falseColour.isOn}
            onError={() => complain(new Error("Parts of the image did not load."))}
          />
          <Overlays editor={editor} />
          <ToolInHand editor={editor} />
        </MapView>
      </div>
    </div>
  );
}

export default function EditPage() {
  const project = useProject();
  const wanted = useAddress().number("image");
  const add = useIsOperator() && (
    <LinkButton kind="primary" href={toProject(project.id, "imagery")}>
      Add imagery
    </LinkButton>
  );
  useTitle("Edit");
  return (
    <Loaded query={useReadyImages(project.id)}>
      {(images) => {
        const image = images.find(({ id }) => id === wanted) ?? images[0];
        if (image) return <ImageEditor key={image.id} image={image} images={images} />;
        return (
          <Empty icon={PenTool} title="Nothing to edit yet" action={add}>
            You can draw and mend outlines here once an image is ready.
          </Empty>
        );
      }}
    </Loaded>
  );
}
