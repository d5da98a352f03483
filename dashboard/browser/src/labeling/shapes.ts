// Short names for the labeling API's shapes.

import type { components } from "../api/schema";

type Schemas = components["schemas"];
/** The client gives tuples as plain arrays. */
type AsRead<T> = Omit<T, "polygons" | "box"> & { polygons: number[][][][]; box: number[] };

export type Loop = Schemas["LoopShown"];
export type LoopChange = Schemas["LoopChange"];
export type Question = AsRead<Schemas["Questions"]["items"][number]>;
export type Scene = Omit<Question, "id">;
export type Example = AsRead<Schemas["ExampleShown"]>;
export type Meaning = Example["meaning"];
export type Dispute = AsRead<Schemas["PageOfDispute"]["items"][number]>;
export type Pair = Schemas["PageOfPair"]["items"][number];
export type Labeler = Schemas["PageOfLabeler"]["items"][number];
export type PastEdit = Schemas["PageOfEditShown"]["items"][number];
