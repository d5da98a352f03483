// What the labeling page shows when it has no question.

import { CircleAlert, CloudOff, Images, KeyRound, PartyPopper, Pause, ScanSearch } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { ApiError, isPassing } from "../api/client";
import { queries } from "../api/queries";
import { useIsOperator, useProject } from "../app/context";
import { toProject } from "../app/links";
import { JobProgress } from "../jobs/progress";
import { ActionButton } from "../ui/actions";
import { LinkButton } from "../ui/Button";
import { Form } from "../ui/Form";
import { Card, Page } from "../ui/Page";
import { Empty, Loading } from "../ui/status";
import type { Deck } from "./Deck";
import { changeLoop, retrain } from "./loop";
import { LoopFields, loopSettings } from "./LoopFields";
import { loginUrl } from "./SaveStatus";
import type { Loop } from "./shapes";

export function Off({ loop }: { loop: Loop }) {
  const { id, cover_image_id } = useProject();
  const isOperator = useIsOperator();
  const isPaused = loop.candidates > 0;
  useEffect(() => {
    if (cover_image_id !== null) return;
    const timer = setInterval(() => queries.invalidateQueries({ queryKey: ["project", id] }), 3000);
    return () => clearInterval(timer);
  }, [cover_image_id]);
  if (cover_image_id === null) {
    const add = (
      <LinkButton kind="primary" href={toProject(id, "imagery")}>
        Add imagery
      </LinkButton>
    );
    return (
      <Empty icon={Images} title="No imagery yet" action={isOperator && add}>
        Labeling can start once an image is ready. {!isOperator && "Ask an operator of this project to add one."}
      </Empty>
    );
  }
  if (!isOperator) {
    return (
      <Empty icon={Pause} title={isPaused ? "Labeling is paused" : "Labeling has not started"}>
        Ask an operator, such as the one who invited you, to start it. The questions then appear here.
      </Empty>
    );
  }
  return (
    <Page title={isPaused ? "Labeling is paused" : "Start labeling"} narrow>
      <Card
        title="One outline at a time, one key each"
        about="Overflight proposes outlines with no model and no labels. It learns from every answer, and asks next what it is least sure of."
      >
        <Form
          submit={isPaused ? "Resume labeling" : "Start labeling"}
          onSubmit={(entries) => changeLoop(id, { ...loopSettings(entries), is_on: true })}
        >
          <LoopFields loop={loop} />
        </Form>
      </Card>
    </Page>
  );
}

export const RetryLoop = () => {
  const { id } = useProject();
  return useIsOperator() ? <ActionButton action={() => retrain(id)}>Try again</ActionButton> : null;
};

const isLoggedOut = (error: unknown) => error instanceof ApiError && error.status === 401;

export function Waiting({ loop, deck }: { loop: Loop; deck: Deck }) {
  const { id } = useProject();
  if (isLoggedOut(deck.error)) {
    const logIn = (
      <a class="button primary" href={loginUrl()}>
        Log in again
      </a>
    );
    return (
      <Empty icon={KeyRound} title="Your login has ended" action={logIn}>
        Your answers are kept in this browser, and are saved when you are back.
      </Empty>
    );
  }
  if (isPassing(deck.error)) {
    return (
      <Empty icon={CloudOff} title="No connection">
        Your answers are kept in this browser. Labeling goes on by itself when the server is back.
      </Empty>
    );
  }
  if (deck.error || (loop.error && deck.isDry)) {
    return (
      <Empty icon={CircleAlert} tone="danger" title="There are no questions" action={!deck.error && <RetryLoop />}>
        {deck.error?.message ?? loop.error}
      </Empty>
    );
  }
  if (loop.state === "starting") {
    const title = loop.candidates ? "Choosing the next questions" : "Looking for the first candidates";
    return (
      <Empty icon={ScanSearch} title={title} action={loop.round && <JobProgress job={loop.round} />}>
        They appear here by themselves. Meanwhile, have a look at the instructions.
      </Empty>
    );
  }
  if (loop.state === "ready" || !deck.isDry) return <Loading />;
  const edit = <LinkButton href={toProject(id, "edit")}>Draw what was missed</LinkButton>;
  return (
    <Empty icon={PartyPopper} title="Nothing left to ask" action={edit}>
      Every candidate is answered, or is with another labeler. More come after a retraining, or with new imagery.
    </Empty>
  );
}
