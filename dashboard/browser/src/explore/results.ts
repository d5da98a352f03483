import { api, at, body } from "../api/client";
import { useAnswer } from "../api/queries";
import { isActive, useJobs } from "../api/reads";
import type { Job, Summary } from "../api/types";
import { KINDS, STATES } from "../jobs/kinds";

/** The jobs that have something to show on an image, newest first, and the one to show unless another is chosen. */
export function useResults(image_id: number) {
  const detections = useJobs({ image_id, kind: "detect", per_page: 100 });
  const candidates = useJobs({ image_id, kind: "candidates", per_page: 20 });
  const found = detections.data?.items ?? [];
  return {
    query: detections,
    all: [...found, ...(candidates.data?.items ?? [])].sort((a, b) => b.id - a.id),
    usual: found.find((job) => job.state === "delivered" || isActive(job)),
  };
}

/** The id of an image of the project's latest detection. */
export function useLastMapped(project_id: number, enabled: boolean) {
  async function ask() {
    const query = { project_id, kind: "detect", per_page: 1 } as const;
    const [job] = (await body(api.GET("/api/v1/jobs", { params: { query } }))).items;
    const full = job && (await body(api.GET("/api/v1/jobs/{job_id}", at({ job_id: job.id }))));
    return full?.image_ids[0] ?? null;
  }
  return useAnswer(["last mapped", project_id], ask, { enabled });
}

export function useSummary(job: Job | undefined, image_id: number) {
  const result = at({ job_id: job?.id ?? 0, image_id });
  const ask = () => body(api.GET("/api/v1/jobs/{job_id}/images/{image_id}", result));
  return useAnswer(["summary", result], ask, { isFixed: true, enabled: job?.state === "delivered" });
}

export function resultName({ id, kind, state, model_number }: Job) {
  const note = state === "delivered" ? model_number && `version ${model_number}` : STATES[state].title.toLowerCase();
  return [`${KINDS[kind].title} #${id}`, note].filter(Boolean).join(" · ");
}

/** How much scores at least this. */
export function totalsAt(summary: Summary, leastScore: number) {
  if (leastScore === summary.threshold) return summary;
  const step = Math.round(leastScore * 100);
  return { count: summary.counts[step] ?? 0, area_m2: summary.areas_m2[step] ?? 0 };
}
