import { CircleStop, RotateCw } from "lucide-preact";
import { api, at } from "../api/client";
import type { Job } from "../api/types";
import { ActionButton } from "../ui/actions";

/** Cancel or retry, whichever a job's state allows. */
export function JobControls({ job: { id, state } }: { job: Job }) {
  const job = at({ job_id: id });
  if (state === "delivered" || state === "computed") return null;
  if (state === "running") {
    return (
      <ActionButton
        icon={CircleStop}
        action={() => api.POST("/api/v1/jobs/{job_id}/cancel", job)}
        done="Cancelled. A retry goes on from here."
      >
        Cancel job
      </ActionButton>
    );
  }
  return (
    <ActionButton kind="primary" icon={RotateCw} action={() => api.POST("/api/v1/jobs/{job_id}/retry", job)}>
      Retry
    </ActionButton>
  );
}
