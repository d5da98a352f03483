import {
  Chart,
  type ChartDataset,
  Filler,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  ScatterController,
  Tooltip,
} from "chart.js";
import { useEffect, useRef } from "preact/hooks";

Chart.register(Filler, Legend, LinearScale, LineController, LineElement, PointElement, ScatterController, Tooltip);
Chart.defaults.font.family = '"Inter Variable", system-ui, sans-serif';
Chart.defaults.color = "#586775";
Chart.defaults.borderColor = "#ebeff2";

const COLOURS = ["#0b756b", "#7c4dcc"];

export interface Point {
  x: number;
  y: number;
  /** Shown when the pointer is near. */
  note?: string;
  /** The ends of an interval around y. */
  range?: readonly [number, number];
}

export interface Series {
  label: string;
  points: Point[];
  /** The place of the point to mark. */
  marked?: number;
  hasDots?: boolean;
}

export interface Axis {
  title: string;
  max?: number;
}

export interface Props {
  label: string;
  x: Axis;
  y: Axis;
  series: Series[];
  /** Gets the place of the first series' point nearest to a click. */
  onPick?: (place: number) => void;
}

function dataset({ label, points, marked, hasDots }: Series, place: number): ChartDataset<"scatter", Point[]> {
  const colour = COLOURS[place % COLOURS.length];
  return {
    label,
    data: points,
    showLine: true,
    borderColor: colour,
    borderWidth: 2,
    backgroundColor: colour,
    pointRadius: points.map((_, at) => (at === marked ? 7 : hasDots ? 4 : 0)),
    pointHoverRadius: 6,
    pointBackgroundColor: colour,
    pointBorderColor: "#fff",
    clip: 10,
  };
}

/** The shaded band between the ends of a series' intervals. */
function band({ points }: Series): ChartDataset<"scatter", Point[]>[] {
  if (!points[0]?.range) return [];
  return ([0, 1] as const).map((end) => ({
    data: points.map(({ x, range }) => ({ x, y: range![end] })),
    showLine: true,
    fill: end === 1 && "-1",
    backgroundColor: `${COLOURS[0]}22`,
    borderWidth: 0,
    pointRadius: 0,
    pointHoverRadius: 0,
  }));
}

/** The place of the first series' point that is nearest on the screen. */
function nearest(chart: Chart, x: number, y: number) {
  const distances = chart.getDatasetMeta(0).data.map((point) => Math.hypot(point.x - x, point.y - y));
  return distances.indexOf(Math.min(...distances));
}

export default function LineChart({ label, x, y, series, onPick }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const chart = useRef<Chart<"scatter", Point[]>>();

  useEffect(() => {
    chart.current = new Chart(canvas.current!, { type: "scatter", data: { datasets: [] } });
    return () => chart.current!.destroy();
  }, []);

  useEffect(() => {
    const scale = ({ title, max }: Axis) => ({
      min: 0,
      max,
      title: { display: true, text: title },
      ticks: { maxTicksLimit: 6 },
    });
    chart.current!.data.datasets = [...series.map(dataset), ...series.flatMap(band)];
    chart.current!.options = {
      animation: false,
      locale: "en",
      maintainAspectRatio: false,
      layout: { padding: { top: 4, right: 8 } },
      interaction: { mode: "nearest", intersect: false },
      scales: { x: scale(x), y: scale(y) },
      plugins: {
        legend: { display: series.length > 1, onClick: () => {}, labels: { usePointStyle: true, boxHeight: 7 } },
        tooltip: {
          displayColors: false,
          filter: ({ raw }, place) => place === 0 && !!(raw as Point).note,
          callbacks: { label: ({ raw }) => (raw as Point).note },
        },
      },
      onClick(event, _, clicked) {
        if (clicked.isPointInArea({ x: event.x!, y: event.y! })) onPick?.(nearest(clicked, event.x!, event.y!));
      },
    };
    chart.current!.update();
  });

  return <canvas ref={canvas} role="img" aria-label={label} class={onPick && "pickable"} />;
}
