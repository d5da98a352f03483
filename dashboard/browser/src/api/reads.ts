// What several pages ask the server for.

import { api, at, body, everything } from "./client";
import { useAnswer } from "./queries";
import type { Image, Job, JobFilter, ReadyImage } from "./types";

export const isActive = ({ state }: Pick<Job, "state">) => state === "running" || state === "computed";
export const isAdding = (image: Image) => image.state === "adding";
export const isLabelled = (image: Image) => image.labels > 0 || image.labelled_m2 > 0;

export const useJobs = (query: JobFilter) =>
  useAnswer(["jobs", query], () => body(api.GET("/api/v1/jobs", { params: { query } })), {
    pollWhile: (page) => page.items.some(isActive),
  });

export const useJob = (job_id: number) =>
  useAnswer(["job", job_id], () => body(api.GET("/api/v1/jobs/{job_id}", at({ job_id }))), { pollWhile: isActive });

export const useReadyImages = (project_id: number) =>
  useAnswer(["ready images", project_id], async () => {
    const images = await everything((query) =>
      api.GET("/api/v1/projects/{project_id}/images", { params: { path: { project_id }, query } }),
    );
    return images.filter((image): image is ReadyImage => image.facts !== null);
  });

export const useModels = (project_id: number) =>
  useAnswer(["models", project_id], () =>
    everything((query) => api.GET("/api/v1/projects/{project_id}/models", { params: { path: { project_id }, query } })),
  );
