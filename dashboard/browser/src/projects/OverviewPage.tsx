import { Link } from "wouter-preact";
import { useJobs } from "../api/reads";
import { useIsOperator, useProject } from "../app/context";
import { toJobs, toMap, toProject } from "../app/links";
import { Thumbnail } from "../imagery/Thumbnail";
import { JobTable } from "../jobs/JobTable";
import { LinkButton } from "../ui/Button";
import { Figures } from "../ui/facts";
import { count } from "../ui/format";
import { Card, Page } from "../ui/Page";
import { NextSteps } from "./NextSteps";
import { TARGETS } from "./targets";

function LatestJobs() {
  const { id } = useProject();
  const jobs = useJobs({ project_id: id, per_page: 5 }).data?.items;
  if (!jobs?.length) return null;
  return (
    <Card title="Latest jobs" actions={<Link href={toJobs(id)}>See all</Link>} flush>
      <JobTable jobs={jobs} />
    </Card>
  );
}

function Cover() {
  const { id, target, cover_image_id, images, labels, results } = useProject();
  return (
    <Link href={toMap(id)} className="card tile">
      <span class="unseen">The map</span>
      <Thumbnail imageId={cover_image_id} icon={TARGETS[target].icon} />
      <div class="stack">
        <Figures of={{ Images: count(images), Labels: count(labels), Results: count(results) }} />
      </div>
    </Link>
  );
}

export function OverviewPage() {
  const { id, description } = useProject();
  if (!useIsOperator()) {
    return (
      <Page
        title="Overview"
        about={description}
        narrow
        actions={
          <>
            <LinkButton href={toMap(id)}>Open the map</LinkButton>
            <LinkButton kind="primary" href={toProject(id, "label")}>
              Start labeling
            </LinkButton>
          </>
        }
      >
        <Cover />
      </Page>
    );
  }
  return (
    <Page title="Overview" about={description}>
      <div class="overview">
        <NextSteps />
        <Cover />
      </div>
      <LatestJobs />
    </Page>
  );
}
