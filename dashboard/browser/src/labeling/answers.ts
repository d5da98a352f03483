// The four answers, and what they mean for each target.

import { Check, CircleHelp, type LucideIcon, SquareDashed, X } from "lucide-preact";
import type { Target } from "../api/types";
import type { Meaning } from "./shapes";

/** The digits are for one hand. */
export const ANSWERS: Record<Meaning, { title: string; keys: [string, string]; icon: LucideIcon }> = {
  yes: { title: "Yes", keys: ["Y", "1"], icon: Check },
  no: { title: "Nothing here", keys: ["N", "2"], icon: X },
  rough: { title: "Badly outlined", keys: ["B", "3"], icon: SquareDashed },
  unsure: { title: "Unsure", keys: ["U", "4"], icon: CircleHelp },
};

export const MEANINGS = Object.keys(ANSWERS) as Meaning[];

const unsure = "You cannot tell, as in deep shadow. It teaches nothing, so it is better than a guess.";

export const WORDING: Record<Target, { question: string } & Record<Meaning, string>> = {
  roofs: {
    question: "Is this one whole roof?",
    yes: "The outline fits one whole roof. It need not be perfect.",
    no: "No roof lies inside: only road, yard, trees or shadow. This ground is learned as background.",
    rough: "There is a roof, but the outline holds only a part of it, much besides it, or several roofs.",
    unsure,
  },
  crowns: {
    question: "Is this one tree's crown?",
    yes: "The outline fits the crown of one tree. It need not follow every branch.",
    no: "No tree lies inside: only ground, shrubs or shadow. This ground is learned as background.",
    rough: "There is a tree, but the outline holds only a part of it, much besides it, or several trees.",
    unsure,
  },
  cover: {
    question: "Is this the cover that you are mapping?",
    yes: "Nearly everything inside is that cover. It may well go on outside the outline.",
    no: "None of it lies inside. This ground is learned as background.",
    rough: "It is mixed: some of the inside is that cover, and some is not.",
    unsure,
  },
};
