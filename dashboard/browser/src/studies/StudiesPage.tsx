import { Play } from "lucide-preact";
import { api, everything } from "../api/client";
import { useAnswer } from "../api/queries";
import { useJobs } from "../api/reads";
import { useProject } from "../app/context";
import { JobTable } from "../jobs/JobTable";
import { DialogButton } from "../ui/Dialog";
import { words } from "../ui/format";
import { Card, Page } from "../ui/Page";
import { Pager, usePage } from "../ui/Pager";
import { Loaded } from "../ui/status";
import { StudyForm } from "./StudyForm";

export function StudiesPage() {
  const studies = useAnswer(
    ["studies"],
    () => everything((query) => api.GET("/api/v1/studies", { params: { query } })),
    { isFixed: true },
  );
  const runs = useJobs({ project_id: useProject().id, kind: "study", page: usePage(), per_page: 5 }).data;
  return (
    <Page title="Studies" about="Experiments that each answer one question, in a report with charts.">
      {!!runs?.total && (
        <Card title="Reports" flush>
          <JobTable jobs={runs.items} />
          <Pager of={runs} />
        </Card>
      )}
      <Loaded query={studies}>
        {(all) => (
          <div class="gallery">
            {all.map((study) => (
              <section key={study.name} class="card study" aria-label={words(study.name)}>
                <h2>{words(study.name)}</h2>
                <p class="muted">{study.question}</p>
                <DialogButton button={{ icon: Play, text: "Run" }} title={`Study: ${words(study.name)}`}>
                  <StudyForm study={study} />
                </DialogButton>
              </section>
            ))}
          </div>
        )}
      </Loaded>
    </Page>
  );
}
