import { Download, ExternalLink, File } from "lucide-preact";
import type { JobInFull } from "../api/types";
import { fileUrl } from "../app/links";
import { EvaluationReport } from "../models/EvaluationReport";
import { LearningCurveChart } from "../models/LearningCurveChart";
import { DownloadButton } from "../ui/Button";
import { bytes } from "../ui/format";
import { Card } from "../ui/Page";

function Report({ job, name }: { job: JobInFull; name: string }) {
  const url = fileUrl(job.id, name);
  const open = (
    <a class="button" href={url} target="_blank">
      <ExternalLink /> Open in a new tab
    </a>
  );
  return (
    <Card title="Report" actions={open} flush>
      <iframe class="report" title={`Report of ${job.title}`} sandbox="allow-scripts" src={url} />
    </Card>
  );
}

const Files = ({ job }: { job: JobInFull }) => (
  <Card title="Files" flush>
    <ul class="lines compact">
      {job.files.map(({ name, size }) => (
        <li key={name}>
          <File class="muted" />
          <span class="grow clip">{name}</span>
          <span class="muted small">{bytes(size)}</span>
          <DownloadButton kind="quiet" icon={Download} label={`Download ${name}`} href={fileUrl(job.id, name)} />
        </li>
      ))}
    </ul>
  </Card>
);

/** What a finished job made. */
export function Outcome({ job }: { job: JobInFull }) {
  const report = job.kind === "study" && job.files.find(({ name }) => name.endsWith(".html"));
  const pictures = job.kind === "evaluate" ? job.files.filter(({ name }) => /\.(png|jpg)$/.test(name)) : [];
  return (
    <>
      {job.headlines.length > 0 && (
        <Card title="Findings">
          {job.headlines.map((line) => (
            <p>{line}</p>
          ))}
        </Card>
      )}
      {report && <Report job={job} name={report.name} />}
      {job.evaluation && <EvaluationReport evaluation={job.evaluation} />}
      {job.learning_curve && (
        <Card title="Would more labels help?">
          <LearningCurveChart curve={job.learning_curve} />
        </Card>
      )}
      {pictures.length > 0 && (
        <Card title="Pictures">
          <div class="columns">
            {pictures.map(({ name }) => (
              <figure key={name}>
                <img class="picture" loading="lazy" alt="" src={fileUrl(job.id, name)} />
                <figcaption class="muted small">{name}</figcaption>
              </figure>
            ))}
          </div>
        </Card>
      )}
      {job.files.length > 0 && <Files job={job} />}
    </>
  );
}
