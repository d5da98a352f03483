// Short names for the shapes that are generated from the API's description.

import type { components, operations } from "./schema";

type Schemas = components["schemas"];

export type Me = Schemas["Me"];
export type Person = Schemas["Person"];
export type Role = Person["role"];
export type Invitation = Schemas["Invitation"];
export type Project = Schemas["ProjectShown"];
export type Target = Project["target"];
export type Image = Schemas["ImageShown"];
export type ReadyImage = Image & { facts: NonNullable<Image["facts"]> };
export type Job = Schemas["JobShown"];
export type JobInFull = Schemas["JobInFull"];
export type JobFilter = NonNullable<operations["list_jobs"]["parameters"]["query"]>;
export type NewJob = Schemas["NewJob"];
export type Training = Extract<NewJob, { kind: "train" | "learning-curve" }>;
export type Stage = JobInFull["stages"][number];
export type Evaluation = NonNullable<JobInFull["evaluation"]>;
export type LearningCurve = NonNullable<JobInFull["learning_curve"]>;
export type Model = Schemas["ModelShown"];
export type ModelChange = Schemas["ModelChange"];
export type Curve = NonNullable<Model["curve"]>;
export type GraphNode = Schemas["ModelInFull"]["graph"][number];
export type Study = Schemas["PageOfStudyShown"]["items"][number];
export type Summary = Schemas["Summary"];
export type Described = Schemas["Described"];
export type Tile = Schemas["Tiles"]["tiles"][number];
export type Upload = Schemas["UploadShown"];
export type Token = Schemas["PageOfToken"]["items"][number];
export type LabelImport = Schemas["PageOfImportShown"]["items"][number];
export type Worker = Schemas["PageOfWorkerShown"]["items"][number];
