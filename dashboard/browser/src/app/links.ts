// The addresses of pages and files.

import type { Job } from "../api/types";

const withQuery = (path: string, query: Record<string, number | undefined>) => {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  return given.length ? `${path}?${given.join("&")}` : path;
};

export const toProject = (id: number, tab = "") => `/projects/${id}${tab && `/${tab}`}`;
export const toJobs = (projectId: number | null) => (projectId ? toProject(projectId, "jobs") : "/jobs");
export const toJob = (job: Pick<Job, "id" | "project_id">) => `${toJobs(job.project_id)}/${job.id}`;
export const toModel = (projectId: number, model: number) => withQuery(toProject(projectId, "models"), { model });
export const toMap = (projectId: number, shown: { image?: number; result?: number; labels?: 1 } = {}) =>
  withQuery(toProject(projectId, "map"), shown);

export const imageUrl = (id: number) => `/api/v1/images/${id}`;
export const resultUrl = (jobId: number, imageId: number) => `/api/v1/jobs/${jobId}/images/${imageId}`;
export const fileUrl = (jobId: number, name: string) => `/api/v1/jobs/${jobId}/files/${encodeURIComponent(name)}`;
