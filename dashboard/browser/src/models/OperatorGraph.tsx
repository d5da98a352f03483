import { useState } from "preact/hooks";
import { api, at, body } from "../api/client";
import { useAnswer } from "../api/queries";
import type { GraphNode, Model } from "../api/types";
import { Facts } from "../ui/facts";
import { brief, decimal, plural } from "../ui/format";
import { Card } from "../ui/Page";
import { Loaded } from "../ui/status";

interface BranchProps {
  node: GraphNode;
  graph: GraphNode[];
  picked?: GraphNode;
  onPick: (node: GraphNode) => void;
}

function Branch({ node, ...tree }: BranchProps) {
  const children = tree.graph.filter(({ parent }) => parent === node.id);
  return (
    <li>
      {node.parent === null ? (
        <span class="node root">Image</span>
      ) : (
        <button
          class={node.is_best ? "node best" : "node"}
          aria-pressed={node === tree.picked}
          onClick={() => tree.onPick(node)}
        >
          <strong>{node.operator}</strong>
          <span class="row tight small">
            {node.q !== null && <span class="q">Q {decimal(node.q, 3)}</span>}
            <span class="muted clip" title={node.settings}>
              {node.settings}
            </span>
          </span>
        </button>
      )}
      {children.length > 0 && (
        <ul>
          {children.map((child) => (
            <Branch key={child.id} node={child} {...tree} />
          ))}
        </ul>
      )}
    </li>
  );
}

function Step({ node }: { node: GraphNode }) {
  const others = Object.fromEntries(node.alternatives.map(([step, q]) => [step, decimal(q, 3)]));
  return (
    <div class="columns inset">
      <div class="stack close">
        <h3>{node.operator}</h3>
        <p class="muted">{node.summary}</p>
        <Facts
          of={{
            Gives: node.gives,
            Cost: `${brief(node.cost)} ms a megapixel`,
            "Reward of this path": node.reward !== null && decimal(node.reward, 3),
          }}
        />
      </div>
      <div class="stack close" hidden={node.q === null}>
        <h3>Q of the next best steps here</h3>
        {node.alternatives.length ? <Facts of={others} /> : <p class="muted">No other step was possible.</p>}
      </div>
    </div>
  );
}

function Graph({ graph }: { graph: GraphNode[] }) {
  const [picked, setPicked] = useState(graph[1]);
  return (
    <>
      <ul class="graph">
        <Branch node={graph[0]!} graph={graph} picked={picked} onPick={setPicked} />
      </ul>
      {picked && <Step node={picked} />}
    </>
  );
}

export function OperatorGraph({ model: { id, is_from_labeling } }: { model: Model }) {
  const full = useAnswer(["graph", id], () => body(api.GET("/api/v1/models/{model_id}", at({ model_id: id }))), {
    isFixed: true,
  });
  const about = is_from_labeling
    ? "This version comes from labeling. Its paths are fixed, so they have no Q-values."
    : full.data &&
      `The paths kept of ${plural(full.data.sequences, "sequence")} tried, the best in green. Q is the most that any sequence earned after that step.`;
  return (
    <Card title="Operator graph" about={about}>
      <Loaded query={full}>{({ graph }) => <Graph graph={graph as GraphNode[]} />}</Loaded>
    </Card>
  );
}
