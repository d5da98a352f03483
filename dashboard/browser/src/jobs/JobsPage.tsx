import { ListChecks } from "lucide-preact";
import { useJobs } from "../api/reads";
import type { Job, Project } from "../api/types";
import { useAddress } from "../ui/address";
import { Select } from "../ui/fields";
import { Card, Page } from "../ui/Page";
import { Pager, usePage } from "../ui/Pager";
import { Empty, Loaded } from "../ui/status";
import { JobTable } from "./JobTable";
import { KINDS, STATES } from "./kinds";
import { StartJob } from "./StartJob";

function Filter({ name, label, among }: { name: string; label: string; among: Record<string, { title: string }> }) {
  const address = useAddress();
  const options = Object.entries(among).map(([value, { title }]) => ({ value, label: title }));
  return (
    <Select
      name={name}
      label={label}
      options={[{ value: "", label: "Any" }, ...options]}
      value={address.text(name) ?? ""}
      onChange={(value) => address.change({ [name]: value, page: undefined })}
    />
  );
}

/** The jobs of one project, or all of them. */
export function JobsPage({ project }: { project?: Project }) {
  const address = useAddress();
  const kind = address.text("kind") as Job["kind"] | undefined;
  const state = address.text("state") as Job["state"] | undefined;
  const jobs = useJobs({ project_id: project?.id, kind, state, page: usePage(), per_page: 20 });
  const isFiltered = !!(kind || state);
  const starts = project && (
    <>
      <StartJob job="candidates" />
      <StartJob job="evaluate" />
      <StartJob job="train" />
      <StartJob job="detect" kind="primary" />
    </>
  );
  return (
    <Page
      title={project ? "Jobs" : "All jobs"}
      about={!project && "From your projects, and from the command line."}
      actions={starts}
    >
      {(isFiltered || jobs.data?.total !== 0) && (
        <div class="row filters">
          <Filter name="kind" label="Kind" among={KINDS} />
          <Filter name="state" label="State" among={STATES} />
        </div>
      )}
      <Card flush>
        <Loaded query={jobs}>
          {(page) =>
            page.total ? (
              <>
                <JobTable jobs={page.items} withProject={!project} />
                <Pager of={page} />
              </>
            ) : (
              <Empty icon={ListChecks} title={isFiltered ? "No such jobs" : "No jobs yet"}>
                {isFiltered
                  ? "Try another kind or state."
                  : "Trainings, detections and studies show here while they run, and afterwards."}
              </Empty>
            )
          }
        </Loaded>
      </Card>
    </Page>
  );
}
