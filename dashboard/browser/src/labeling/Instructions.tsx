import { Pencil } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, at, everything } from "../api/client";
import { useAnswer } from "../api/queries";
import { useIsOperator, useProject } from "../app/context";
import { DeleteButton } from "../ui/actions";
import { Button } from "../ui/Button";
import { CloseDialog, Dialog } from "../ui/Dialog";
import { Choices, Field } from "../ui/fields";
import { type Entries, Form } from "../ui/Form";
import { announce } from "../ui/Toasts";
import { ANSWERS, MEANINGS, WORDING } from "./answers";
import { Said } from "./controls";
import { changeLoop } from "./loop";
import { Picture } from "./Picture";
import { usePicture } from "./pictures";
import type { Example, Meaning, Question } from "./shapes";

const EXAMPLES = "/api/v1/projects/{project_id}/examples";

function ExampleFigure({ example }: { example: Example }) {
  const bitmap = usePicture(example).data;
  const remove = () => api.DELETE("/api/v1/examples/{example_id}", at({ example_id: example.id }));
  return (
    <figure>
      {bitmap ? <Picture scene={example} bitmap={bitmap} isClose /> : <span class="scene" />}
      <figcaption class="muted small">{example.note}</figcaption>
      {useIsOperator() && (
        <DeleteButton what="this example" action={remove}>
          No label changes.
        </DeleteButton>
      )}
    </figure>
  );
}

function OwnWords({ text }: { text: string }) {
  const { id } = useProject();
  const isOperator = useIsOperator();
  const [isEditing, setEditing] = useState(false);
  if (isEditing) {
    return (
      <CloseDialog.Provider value={() => setEditing(false)}>
        <Form submit="Save" onSubmit={({ text }) => changeLoop(id, { instructions: text("instructions").trim() })}>
          <textarea name="instructions" aria-label="Instructions" rows={6} maxLength={20_000} defaultValue={text} />
        </Form>
      </CloseDialog.Provider>
    );
  }
  if (!text && !isOperator) return null;
  return (
    <div class="inset row tight">
      <p class={text ? "grow own-words" : "grow muted"}>
        {text || "Tell your labelers what counts in this project, and what does not."}
      </p>
      {isOperator && (
        <Button icon={Pencil} onClick={() => setEditing(true)}>
          Edit
        </Button>
      )}
    </div>
  );
}

export function Instructions({ text, onClose }: { text: string; onClose: () => void }) {
  const { id: project_id, target } = useProject();
  const examples = useAnswer(["examples", project_id], () =>
    everything((query) => api.GET(EXAMPLES, { params: { path: { project_id }, query } })),
  ).data;
  return (
    <Dialog title={WORDING[target].question} onClose={onClose}>
      <div class="instructions stack">
        <OwnWords text={text} />
        {MEANINGS.map((meaning) => (
          <section aria-label={ANSWERS[meaning].title}>
            <div class="row tight">
              {ANSWERS[meaning].keys.map((key) => (
                <kbd>{key}</kbd>
              ))}
              <Said meaning={meaning} />
            </div>
            <p>{WORDING[target][meaning]}</p>
            <div class="examples">
              {examples?.map((each) => each.meaning === meaning && <ExampleFigure key={each.id} example={each} />)}
            </div>
          </section>
        ))}
        <p class="muted small">
          In the grid, the arrows move, an answer's key marks a picture and <kbd>Backspace</kbd> clears its mark.
          Nothing there counts until you submit. <kbd>Esc</kbd> closes this.
        </p>
      </div>
    </Dialog>
  );
}

export function NewExample({ question, onClose }: { question: Question; onClose: () => void }) {
  const { id: project_id, target } = useProject();
  async function add({ text }: Entries) {
    const example = { question_id: question.id, meaning: text("meaning") as Meaning, note: text("note") };
    await api.POST(EXAMPLES, { ...at({ project_id }), body: example });
    announce("It is now among the instructions.");
  }
  const options = MEANINGS.map((value) => ({ value, label: ANSWERS[value].title, about: WORDING[target][value] }));
  return (
    <Dialog title="Make an example of this candidate" onClose={onClose}>
      <Form submit="Add the example" onSubmit={add}>
        <Choices name="meaning" label="The right answer" options={options} />
        <Field name="note" label="Why" hint="Labelers see this under the picture." />
      </Form>
    </Dialog>
  );
}
