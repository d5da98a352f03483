import {
  Circle,
  Eraser,
  type LucideIcon,
  MousePointer2,
  Paintbrush,
  Pentagon,
  RectangleHorizontal,
  Scissors,
  Spline,
  SquareCheckBig,
} from "lucide-preact";
import type { Target } from "../api/types";

const tool = (title: string, key: string, icon: LucideIcon, hint: string, only?: Target) => ({
  title,
  key,
  icon,
  hint,
  only,
});

const MOVING = "Two fingers or the right button move the map.";

export const TOOLS = {
  select: tool(
    "Select",
    "V",
    MousePointer2,
    "Click an outline to accept, delete or merge it. Shift adds more, or drags a box.",
  ),
  polygon: tool("Draw", "D", Pentagon, "Mark the corners of what was missed, and the first one again to finish."),
  rectangle: tool(
    "Rectangle",
    "R",
    RectangleHorizontal,
    "Mark both ends of one side, then the opposite side.",
    "roofs",
  ),
  circle: tool("Circle", "R", Circle, "Mark the middle of the crown, then its edge.", "crowns"),
  yes: tool("Brush", "B", Paintbrush, `Paint where the cover is. ${MOVING}`, "cover"),
  no: tool("Rub out", "E", Eraser, `Paint where the cover is not. ${MOVING}`, "cover"),
  mend: tool("Mend", "M", Spline, "Click the outline whose corners you want to move."),
  split: tool("Split", "S", Scissors, "Mark a line right across an outline, and its end again to finish."),
  complete: tool(
    "Complete",
    "K",
    SquareCheckBig,
    "Mark the corners of an area in which nothing is missing, and the first one again to finish.",
  ),
};

export type Tool = keyof typeof TOOLS;

export const toolsFor = (target: Target) =>
  (Object.keys(TOOLS) as Tool[]).filter((name) => (TOOLS[name].only ?? target) === target);
