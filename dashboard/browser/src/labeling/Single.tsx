import { BookmarkPlus, MapPin } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useIsOperator, useProject } from "../app/context";
import { toProject } from "../app/links";
import { AnswerButtons, KeyButton, Said } from "./controls";
import type { Card, Deck } from "./Deck";
import { NewExample } from "./Instructions";
import { useKeys } from "./keys";
import { Picture } from "./Picture";
import { boundsOf } from "./pictures";
import type { Question, Scene } from "./shapes";
import { useDrawn } from "./useDrawn";

export interface ViewProps {
  deck: Deck;
  draw: (card: Card) => ComponentChildren;
  /** In place of the pictures, while there are none. */
  waiting: ComponentChildren;
  /** The buttons that both views have. */
  tools: ComponentChildren;
}

function toEditing(projectId: number, scene: Scene) {
  const { x, y } = boundsOf(scene);
  return `${toProject(projectId, "edit")}?image=${scene.image_id}&x=${Math.round(x)}&y=${Math.round(y)}`;
}

/** In a new tab, so that the answers here can still be undone. */
function MapLink({ question }: { question: Question }) {
  const href = toEditing(useProject().id, question);
  useKeys({ M: () => open(href) });
  return (
    <a class="button keyed" href={href} target="_blank" aria-keyshortcuts="M">
      <MapPin />
      <span>Open on the map</span>
      <kbd aria-hidden>M</kbd>
    </a>
  );
}

export function Single({ deck, draw, waiting, tools }: ViewProps) {
  const [card] = deck.cards;
  const last = deck.steps.at(-1)?.at(-1);
  const isOperator = useIsOperator();
  const [example, setExample] = useState<Question>();
  const { ref, secondsSeen } = useDrawn(card?.question.id);
  return (
    <>
      <div ref={ref} class="stage single" data-question={card?.question.id}>
        <div class="aside before">
          {card?.isUndone && card.mark ? (
            <p role="status">
              Taken back <Said meaning={card.mark} />
            </p>
          ) : (
            last && (
              <p key={last.key} class="last">
                <Picture scene={last.card.question} bitmap={last.card.natural} isClose />
                <span class="unseen">Last answer</span>
                <Said meaning={last.meaning} />
              </p>
            )
          )}
        </div>
        {card ? draw(card) : waiting}
        <div class="aside">
          {card && <MapLink question={card.question} />}
          {card && isOperator && (
            <KeyButton shortcut="E" icon={BookmarkPlus} onPress={() => setExample(card.question)}>
              Make an example
            </KeyButton>
          )}
        </div>
      </div>
      <div class="answer-bar">
        <AnswerButtons
          disabled={!card}
          onAnswer={(meaning, event) => {
            const seconds = secondsSeen(event);
            if (card && seconds) deck.answer([{ card, meaning }], seconds);
          }}
        />
        {tools}
      </div>
      {example && <NewExample question={example} onClose={() => setExample(undefined)} />}
    </>
  );
}
