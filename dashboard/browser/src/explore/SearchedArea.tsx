import Feature from "ol/Feature";
import Polygon from "ol/geom/Polygon";
import VectorLayer from "ol/layer/Vector";
import VectorSource from "ol/source/Vector";
import { useJob } from "../api/reads";
import type { Corners } from "../map/DrawArea";
import { useLayer } from "../map/MapView";
import { STYLES } from "../map/styles";

/** The outline of the area that a detection was confined to, if it was. */
export function SearchedArea({ jobId }: { jobId: number }) {
  const corners = useJob(jobId).data?.request.area as Corners | null | undefined;
  useLayer(
    (frame) => {
      const features = corners ? [new Feature(frame.toMap(new Polygon([[...corners, corners[0]!]])))] : [];
      return new VectorLayer({ source: new VectorSource({ features }), style: STYLES.searched, zIndex: 4 });
    },
    [corners],
  );
  return null;
}
