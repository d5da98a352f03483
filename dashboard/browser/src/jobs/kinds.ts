import {
  ChartLine,
  Download,
  FlaskConical,
  Gauge,
  GraduationCap,
  ImagePlus,
  type LucideIcon,
  Repeat,
  ScanSearch,
  Shapes,
  SquareTerminal,
} from "lucide-preact";
import type { Job } from "../api/types";
import type { Tone } from "../ui/status";

export const KINDS: Record<Job["kind"], { title: string; icon: LucideIcon }> = {
  ingest: { title: "New imagery", icon: ImagePlus },
  candidates: { title: "Candidates", icon: Shapes },
  train: { title: "Training", icon: GraduationCap },
  detect: { title: "Detection", icon: ScanSearch },
  evaluate: { title: "Evaluation", icon: Gauge },
  "learning-curve": { title: "Learning curve", icon: ChartLine },
  export: { title: "Download", icon: Download },
  study: { title: "Study", icon: FlaskConical },
  round: { title: "Labeling round", icon: Repeat },
  command: { title: "Command line", icon: SquareTerminal },
};

export const STATES: Record<Job["state"], { title: string; tone: Tone }> = {
  running: { title: "Running", tone: "busy" },
  computed: { title: "Finishing", tone: "busy" },
  delivered: { title: "Done", tone: "good" },
  failed: { title: "Failed", tone: "danger" },
  cancelled: { title: "Cancelled", tone: "plain" },
  interrupted: { title: "Interrupted", tone: "warning" },
};
