import { SendHorizontal } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { plural } from "../ui/format";
import { ANSWERS, MEANINGS } from "./answers";
import { AnswerButtons, KeyButton, Said } from "./controls";
import type { Card } from "./Deck";
import { useKeys } from "./keys";
import type { Meaning } from "./shapes";
import type { ViewProps } from "./Single";
import { useDrawn } from "./useDrawn";

export const SHEET = 24;

/** Marks are only a draft until they are submitted. What has no mark gets no answer, and stays for the next sheet. */
export function Grid({ deck, draw, waiting, tools }: ViewProps) {
  const sheet = deck.cards.slice(0, SHEET);
  const [wanted, setCursor] = useState(0);
  const cursor = Math.min(wanted, sheet.length - 1);
  const cells = useRef<HTMLDivElement>(null);
  const { ref, secondsSeen } = useDrawn(sheet.length ? sheet.map((card) => card.question.id).join() : undefined);
  const startedAt = useRef(0);
  useLayoutEffect(() => {
    setCursor(0);
    startedAt.current = performance.now();
  }, [sheet[0]]);

  const given = sheet.flatMap((card) => (card.mark ? { card, meaning: card.mark } : []));
  const rest = sheet.filter((card) => !card.mark);

  function mark(cards: Card[], meaning: Meaning | undefined, event: Event, next = cursor) {
    if (!secondsSeen(event)) return;
    deck.mark(cards, meaning);
    setCursor(next);
  }

  function move(columns: number, rows: number) {
    if (!cells.current) return;
    const next = cursor + columns + rows * getComputedStyle(cells.current).gridTemplateColumns.split(" ").length;
    if (sheet[next]) setCursor(next);
  }

  const here = sheet.slice(cursor, cursor + 1);
  useKeys({
    ArrowLeft: () => move(-1, 0),
    ArrowRight: () => move(1, 0),
    ArrowUp: () => move(0, -1),
    ArrowDown: () => move(0, 1),
    Backspace: (event) => mark(here, undefined, event),
  });

  const following = ({ mark }: Card) => MEANINGS[mark ? MEANINGS.indexOf(mark) + 1 : 0];
  return (
    <>
      <div ref={ref} class="stage">
        {sheet.length ? (
          <div ref={cells} class="sheet">
            {sheet.map((card, place) => (
              <button
                key={card.question.id}
                type="button"
                class={`cell ${card.mark ?? ""}`}
                data-question={card.question.id}
                aria-label={`Candidate ${place + 1}: ${card.mark ? ANSWERS[card.mark].title : "not marked"}`}
                aria-current={place === cursor}
                onFocus={() => setCursor(place)}
                onMouseDown={(event) => event.preventDefault()}
                onClick={(event) => mark([card], following(card), event, place)}
              >
                {draw(card)}
                {card.mark && <Said meaning={card.mark} />}
              </button>
            ))}
          </div>
        ) : (
          waiting
        )}
      </div>
      <div class="sheet-bar row">
        <span class="muted">{rest.length ? `Mark the other ${rest.length} as` : "Mark the rest as"}</span>
        {(["yes", "no"] as const).map((meaning) => (
          <KeyButton
            shortcut={`Shift+${ANSWERS[meaning].keys[0]}`}
            also={`Shift+${ANSWERS[meaning].keys[1]}`}
            disabled={!rest.length}
            onPress={(event) => mark(rest, meaning, event)}
          >
            <span class="unseen">The rest: </span>
            {ANSWERS[meaning].title}
          </KeyButton>
        ))}
        <span class="grow muted small clip">
          {given.length
            ? rest.length > 0 && "or they stay for the next sheet"
            : "Tap a picture, and again to change it"}
        </span>
        <KeyButton
          shortcut="Enter"
          class="primary"
          icon={SendHorizontal}
          disabled={!given.length}
          onPress={(event) => deck.answer(given, Math.max(event.timeStamp - startedAt.current, 0) / 1000)}
        >
          Submit {plural(given.length, "answer")}
        </KeyButton>
      </div>
      <div class="answer-bar">
        <AnswerButtons disabled={!sheet.length} onAnswer={(meaning, event) => mark(here, meaning, event, cursor + 1)} />
        {tools}
      </div>
    </>
  );
}
