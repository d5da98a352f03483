import { lazy, Suspense } from "preact/compat";
import { Loading } from "../ui/status";
import type { Props } from "./LineChart";

const LineChart = lazy(() => import("./LineChart"));

/** A chart. The library is fetched when the first one is shown. */
export const Plot = (chart: Props) => (
  <div class="plot">
    <Suspense fallback={<Loading />}>
      <LineChart {...chart} />
    </Suspense>
  </div>
);
