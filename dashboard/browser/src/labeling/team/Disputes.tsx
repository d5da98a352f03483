import { EyeOff, SkipForward, Undo2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, body } from "../../api/client";
import { queries, useAnswer } from "../../api/queries";
import { useProject } from "../../app/context";
import { Card } from "../../ui/Page";
import { Loaded } from "../../ui/status";
import { WORDING } from "../answers";
import { AnswerButtons, KeyButton, Said } from "../controls";
import { send, useOutbox, waiting } from "../outbox";
import { Picture } from "../Picture";
import { usePicture } from "../pictures";
import { SaveStatus } from "../SaveStatus";
import type { Dispute, Meaning } from "../shapes";
import { useDrawn } from "../useDrawn";

const NEXT = 6; // shown small, which also fetches their pictures ahead

function Upcoming({ dispute, onPick }: { dispute: Dispute; onPick: () => void }) {
  const bitmap = usePicture(dispute).data;
  return (
    <button type="button" class="cell" aria-label="Rule on this one now" onClick={onPick}>
      {bitmap && <Picture scene={dispute} bitmap={bitmap} isClose />}
    </button>
  );
}

interface Props {
  dispute: Dispute;
  others: Dispute[];
  onPick: (dispute: Dispute) => void;
  onRule: (meaning: Meaning) => void;
}

function Hearing({ dispute, others, onPick, onRule }: Props) {
  const { target } = useProject();
  const picture = usePicture(dispute);
  const [hidden, setHidden] = useState<number>();
  const isHidden = hidden === dispute.id;
  const { ref, secondsSeen } = useDrawn(picture.data && dispute.id);
  return (
    <div ref={ref} class="hearing">
      <div>
        <Loaded query={picture}>
          {(bitmap) => <Picture scene={dispute} bitmap={bitmap} hidesOutline={isHidden} />}
        </Loaded>
      </div>
      <div class="stack">
        <h3>{WORDING[target].question}</h3>
        <ul class="stack close">
          {dispute.opinions.map(({ name, meaning }) => (
            <li class="row tight">
              <Said meaning={meaning} />
              <span class="clip">said {name}</span>
            </li>
          ))}
        </ul>
        <AnswerButtons onAnswer={(meaning, event) => secondsSeen(event) && onRule(meaning)} />
        <div class="row">
          <KeyButton shortcut="H" icon={EyeOff} isOn={isHidden} onPress={() => setHidden(isHidden ? 0 : dispute.id)}>
            Hide outline
          </KeyButton>
          <KeyButton shortcut="S" icon={SkipForward} disabled={!others.length} onPress={() => onPick(others[0]!)}>
            Skip
          </KeyButton>
        </div>
        <div class="upcoming">
          {others.slice(0, NEXT).map((other) => (
            <Upcoming key={other.id} dispute={other} onPick={() => onPick(other)} />
          ))}
        </div>
      </div>
    </div>
  );
}

export function Disputes({ total }: { total: number }) {
  const { id: project_id } = useProject();
  const ask = () => body(api.GET("/api/v1/projects/{project_id}/disputes", { params: { path: { project_id } } }));
  const disputes = useAnswer(["disputes", project_id, total], ask, { keepsLast: true }).data?.items ?? [];
  const [rulings, setRulings] = useState<{ id: number; key: string }[]>([]);
  const [picked, setPicked] = useState(0);
  useOutbox();

  const unsent = waiting(project_id).flatMap((edit) => (edit.kind === "ruling" ? edit.question_id : []));
  const open = disputes.filter(({ id }) => !unsent.includes(id) && !rulings.some((ruling) => ruling.id === id));
  const [dispute, ...others] = [...open.filter(({ id }) => id >= picked), ...open.filter(({ id }) => id < picked)];
  if (dispute && !picked) setPicked(dispute.id); // so that no newcomer takes its place

  function rule(meaning: Meaning) {
    const { key, saved } = send(project_id, { kind: "ruling", question_id: dispute!.id, meaning });
    setRulings([...rulings, { id: dispute!.id, key }]);
    setPicked(others[0]?.id ?? 0);
    void saved.then(() => queries.invalidateQueries());
  }

  function undo() {
    const { id, key } = rulings.at(-1)!;
    void send(project_id, { kind: "undo", undone_key: key }).saved.then(() => queries.invalidateQueries());
    setRulings(rulings.slice(0, -1));
    setPicked(id);
  }

  if (!dispute && !rulings.length) return null;
  const actions = (
    <>
      <SaveStatus />
      <KeyButton shortcut="Z" icon={Undo2} disabled={!rulings.length} onPress={undo}>
        Undo
      </KeyButton>
    </>
  );
  return (
    <Card
      title="Disputes"
      about="Two labelers differed. The first one's answer counts until you rule."
      actions={actions}
    >
      {dispute ? (
        <Hearing dispute={dispute} others={others} onPick={({ id }) => setPicked(id)} onRule={rule} />
      ) : (
        <p class="muted">No dispute is left.</p>
      )}
    </Card>
  );
}
