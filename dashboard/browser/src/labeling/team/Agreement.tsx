import { api, everything } from "../../api/client";
import { useAnswer } from "../../api/queries";
import { useProject } from "../../app/context";
import { count, decimal, plural } from "../../ui/format";
import { Card } from "../../ui/Page";
import { Loaded } from "../../ui/status";
import { ANSWERS } from "../answers";
import type { Pair } from "../shapes";

function Matrix({ pair: { first, second, matrix, answers, shared, kappa, margin } }: { pair: Pair }) {
  const most = Math.max(...matrix.flat());
  return (
    <figure class="stack close" aria-label={`${first} and ${second}`}>
      <figcaption>
        <h3>
          {first} and {second}
        </h3>
        <p class="muted small">
          {kappa === null ? "No kappa yet" : `Kappa ${decimal(kappa)}`}
          {kappa !== null && !!margin && ` ± ${decimal(margin)}`}, on {plural(shared, "shared question")}
        </p>
      </figcaption>
      <table class="matrix">
        <thead>
          <tr>
            <td class="muted small">
              <p class="clip">{second} →</p>
              <p class="clip">{first} ↓</p>
            </td>
            {answers.map((meaning) => (
              <th scope="col">{ANSWERS[meaning].title}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {matrix.map((counts, row) => (
            <tr>
              <th scope="row">{ANSWERS[answers[row]!].title}</th>
              {counts.map((times, column) => (
                <td
                  class={row === column ? "same" : "other"}
                  style={{ "--share": times && 0.3 + (0.7 * times) / most }}
                >
                  {times ? count(times) : <span class="muted">0</span>}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </figure>
  );
}

export function Agreement({ edits }: { edits: number }) {
  const { id: project_id } = useProject();
  const ask = () =>
    everything((query) =>
      api.GET("/api/v1/projects/{project_id}/agreement", { params: { path: { project_id }, query } }),
    );
  const pairs = useAnswer(["agreement", project_id, edits], ask, { keepsLast: true });
  return (
    <Card
      title="Agreement"
      about="On the questions that were shown twice. Cohen's kappa is for yes against the rest, where neither was unsure, with its 95% interval: 1 is full agreement, and 0 is chance."
    >
      <Loaded query={pairs}>
        {(loaded) =>
          loaded.length ? (
            <div class="matrices">
              {loaded.map((pair) => (
                <Matrix pair={pair} />
              ))}
            </div>
          ) : (
            <p class="muted">No two labelers have answered the same question yet.</p>
          )
        }
      </Loaded>
    </Card>
  );
}
