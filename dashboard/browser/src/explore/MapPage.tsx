import { Map, ScanSearch } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { useReadyImages } from "../api/reads";
import type { ReadyImage } from "../api/types";
import { useIsOperator, useProject } from "../app/context";
import { resultUrl, toProject } from "../app/links";
import { CorrectionsNote } from "../editing/CorrectionsNote";
import { queue } from "../jobs/StartJob";
import { type Corners, DrawArea } from "../map/DrawArea";
import { Frame } from "../map/Frame";
import { ImageLayer } from "../map/ImageLayer";
import { corrections, everyLabel, LabelLayer, noLabel } from "../map/LabelLayer";
import { MapView, type Place } from "../map/MapView";
import { Marks } from "../map/Marks";
import { ProgressLayer } from "../map/ProgressLayer";
import { ResultLayer } from "../map/ResultLayer";
import { ActionButton } from "../ui/actions";
import { useAddress } from "../ui/address";
import { LinkButton } from "../ui/Button";
import { useTitle } from "../ui/Page";
import { Empty, Loaded, Loading } from "../ui/status";
import { complain } from "../ui/Toasts";
import { Inspector } from "./Inspector";
import { Panel } from "./Panel";
import { useLastMapped } from "./results";
import { SearchedArea } from "./SearchedArea";
import { useView } from "./useView";

export function placeIn(text = "") {
  const place = text.split("_").map(Number);
  return place.length === 3 && place.every(Number.isFinite) && place[2]! > 0 ? (place as Place) : undefined;
}

function Explorer({ image, images }: { image: ReadyImage; images: ReadyImage[] }) {
  const address = useAddress();
  const isOperator = useIsOperator();
  const view = useView(image);
  const frame = useMemo(() => new Frame(image.facts), []);
  const { target } = useProject();
  const marks = useMemo(() => new Marks(frame, target !== "cover"), []);
  const [isDrawing, setDrawing] = useState(false);
  const [showsResult, setShowsResult] = useState(true);
  const { job, leastScore, picked, pick } = view;
  const summary = view.summary.data;
  const isCorrected = showsResult && summary && job?.kind === "detect";

  async function detectIn(area: Corners) {
    const { id } = await queue({ kind: "detect", project_id: image.project_id, image_ids: [image.id], area });
    view.showResult(id);
    setDrawing(false);
  }

  return (
    <div class="map-page">
      <h1 class="unseen">Map</h1>
      <Panel
        view={view}
        images={images}
        showsResult={showsResult}
        onShowResult={setShowsResult}
        isDrawing={isDrawing}
        onDraw={setDrawing}
      />
      <div class="map-frame">
        <MapView
          frame={frame}
          label={`Map of ${image.name}. Arrow keys move it, plus and minus zoom, and Enter picks the object in the middle.`}
          start={placeIn(address.text("at"))}
          onMove={(place) => address.change({ image: image.id, at: place.join("_") })}
        >
          <ImageLayer imageId={image.id} onError={() => complain(new Error("Parts of the image did not load."))} />
          <LabelLayer
            imageId={image.id}
            marks={marks}
            style={view.showsLabels ? everyLabel : isCorrected ? corrections : noLabel}
          />
          {showsResult && job && job.state !== "delivered" && <ProgressLayer job={job} imageId={image.id} />}
          {showsResult && job && summary && (
            <ResultLayer
              url={resultUrl(job.id, image.id)}
              outlineLevel={summary.outline_level}
              leastScore={leastScore}
              marks={isCorrected ? marks : undefined}
              areCandidates={job.kind === "candidates"}
              picked={picked}
              onPick={isDrawing ? undefined : pick}
            />
          )}
          {isOperator && job && !isDrawing && <SearchedArea jobId={job.id} />}
          {isDrawing && (
            <DrawArea onCancel={() => setDrawing(false)}>
              {(corners) => (
                <ActionButton kind="primary" icon={ScanSearch} action={() => detectIn(corners)}>
                  Detect here
                </ActionButton>
              )}
            </DrawArea>
          )}
        </MapView>
        {isCorrected && <CorrectionsNote marks={marks} />}
        {job && summary && picked !== undefined && !isDrawing && (
          <Inspector jobId={job.id} imageId={image.id} number={picked} onClose={() => pick()} />
        )}
      </div>
    </div>
  );
}

export default function MapPage() {
  const project = useProject();
  const named = useAddress().number("image");
  const isOperator = useIsOperator();
  const lastMapped = useLastMapped(project.id, isOperator && !named);
  const add = isOperator && (
    <LinkButton kind="primary" href={toProject(project.id, "imagery")}>
      Add imagery
    </LinkButton>
  );
  useTitle("Map");
  return (
    <Loaded query={useReadyImages(project.id)}>
      {(images) => {
        if (lastMapped.isLoading) return <Loading />;
        const image = images.find(({ id }) => id === (named ?? lastMapped.data)) ?? images[0];
        if (image) return <Explorer key={image.id} image={image} images={images} />;
        return (
          <Empty icon={Map} title="Nothing to show yet" action={add}>
            The map appears once an image is ready.
          </Empty>
        );
      }}
    </Loaded>
  );
}
