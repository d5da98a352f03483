import { House, LandPlot, type LucideIcon, TreeDeciduous } from "lucide-preact";
import type { Target } from "../api/types";

export const TARGETS: Record<
  Target,
  { title: string; about: string; thing: string; things: string; icon: LucideIcon }
> = {
  roofs: {
    title: "Roofs",
    about: "Buildings, with squared outlines and heights",
    thing: "Roof",
    things: "Roofs",
    icon: House,
  },
  crowns: {
    title: "Tree crowns",
    about: "Single trees, with their diameters",
    thing: "Crown",
    things: "Crowns",
    icon: TreeDeciduous,
  },
  cover: {
    title: "Ground cover",
    about: "Canopy, water, grass or any other surface",
    thing: "Patch",
    things: "Patches",
    icon: LandPlot,
  },
};
