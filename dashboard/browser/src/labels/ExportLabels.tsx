import { Download } from "lucide-preact";
import type { operations } from "../api/schema";
import { useProject } from "../app/context";
import { DownloadButton } from "../ui/Button";

type Format = NonNullable<NonNullable<operations["export_labels"]["parameters"]["query"]>["format"]>;

const TITLES: Record<Format, string> = {
  gpkg: "GeoPackage",
  geojson: "GeoJSON",
  shp: "Shapefile",
  fgb: "FlatGeobuf",
  parquet: "GeoParquet",
  csv: "CSV",
};

export function ExportLabels() {
  const { id } = useProject();
  return (
    <div class="form">
      <p>A zip with one file for each labelled image. It can be imported again.</p>
      <div class="row">
        {Object.entries(TITLES).map(([format, title]) => (
          <DownloadButton
            key={format}
            icon={Download}
            href={`/api/v1/projects/${id}/labels?format=${format}`}
            kind={format === "gpkg" ? "primary" : undefined}
          >
            {title}
          </DownloadButton>
        ))}
      </div>
    </div>
  );
}
