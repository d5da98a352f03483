// The questions that a labeler holds, with their pictures ready, and the answers that can be taken back.

import { ApiError, body } from "../api/client";
import { steady } from "./connection";
import { send, waiting } from "./outbox";
import { loadPicture } from "./pictures";
import type { Meaning, Question } from "./shapes";

const LOOKAHEAD = 8; // more would be chosen by a judge that has not seen the answers before them
const MOST_HELD = 100; // the server's limit
const MOST_UNDONE = 200; // answers, since each keeps its picture
const RETRY_MS = 1500;
const RENEW_MS = 60_000; // the server holds questions only for a labeler who keeps asking

export interface Card {
  question: Question;
  natural: ImageBitmap;
  falseColour?: ImageBitmap;
  /** A draft in the grid, or the answer that was taken back. */
  mark?: Meaning;
  /** Its answer was taken back, which the server may not know yet. */
  isUndone?: boolean;
}

export interface Given {
  card: Card;
  meaning: Meaning;
}

/** The questions whose answers are on their way, and not taken back. */
function answeredInOutbox(projectId: number) {
  const byKey = new Map<string, number>();
  for (const edit of waiting(projectId)) {
    if (edit.kind === "answer") byKey.set(edit.key, edit.question_id);
    if (edit.kind === "undo") byKey.delete(edit.undone_key);
  }
  return new Set(byKey.values());
}

export class Deck {
  /** In the order in which their pictures arrived. */
  cards: Card[] = [];
  /** Each step is one answer, or one sheet of them. */
  steps: (Given & { key: string })[][] = [];
  /** Why there are no more cards, if that is a fault. */
  error?: Error;
  /** Whether the server had nothing more to ask, when last asked. */
  isDry = false;
  /** The labeler's edits that stand, saved or not. */
  own?: number;

  private shown = 0;
  private inFalseColour = false;
  private changes = 0;
  private answeredMeanwhile = new Set<number>();
  private isFilling = false;
  private fillsAgain = false;
  private filledAt = 0;
  private listeners = new Set<() => void>();

  constructor(private projectId: number) {}

  subscribe(listener: () => void) {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  /** Keeps cards coming for a view that shows so many at once, until the function that it gives is called. */
  deal(shown: number) {
    this.shown = shown;
    const fill = () => void this.fill();
    const timer = setInterval(() => {
      if (this.cards.length < shown + LOOKAHEAD - 1 || Date.now() - this.filledAt > RENEW_MS) fill();
    }, RETRY_MS);
    addEventListener("focus", fill); // another tab may have answered some
    fill();
    return () => {
      this.shown = 0;
      clearInterval(timer);
      removeEventListener("focus", fill);
    };
  }

  showFalseColour(isOn: boolean) {
    this.inFalseColour = isOn;
    for (const card of this.cards) void this.colour(card);
  }

  mark(cards: Card[], meaning?: Meaning) {
    for (const card of cards) card.mark = meaning;
    this.tell();
  }

  answer(given: Given[], seconds: number) {
    const step = given.map(({ card, meaning }) => {
      const question_id = card.question.id;
      const edit = { kind: "answer", question_id, meaning, seconds: seconds / given.length } as const;
      const { key, saved } = send(this.projectId, edit);
      this.answeredMeanwhile.add(question_id);
      void saved.then(() => this.fill());
      return { card, meaning, key };
    });
    this.cards = this.cards.filter((card) => !given.some((each) => each.card === card));
    this.steps.push(step);
    while (this.steps.flat().length > MOST_UNDONE) this.steps.shift();
    this.changed(step.length);
  }

  undo() {
    const step = this.steps.pop() ?? [];
    for (const { key } of step) send(this.projectId, { kind: "undo", undone_key: key });
    const returned = step.map(({ card, meaning }) => Object.assign(card, { mark: meaning, isUndone: true }));
    this.cards = [...returned, ...this.cards.filter((card) => !holds(returned, card.question))];
    for (const card of returned) void this.colour(card);
    this.changed(-step.length);
  }

  /** Takes over the server's count, unless edits were on their way while it counted. */
  async counting<T extends { own_edits: number }>(ask: () => Promise<T>) {
    const before = waiting(this.projectId).length ? undefined : this.changes;
    const answer = await ask();
    if (this.own === undefined || before === this.changes) this.own = answer.own_edits;
    this.tell();
    return answer;
  }

  private changed(edits: number) {
    this.own = (this.own ?? 0) + edits;
    this.changes++;
    this.tell();
  }

  private tell() {
    for (const listener of this.listeners) listener();
  }

  private async colour(card: Card) {
    if (!this.inFalseColour || !card.question.has_false_colour || card.falseColour) return;
    card.falseColour = await loadPicture(card.question, true).catch(() => undefined); // the natural one will do
    this.tell();
  }

  private async fill() {
    this.fillsAgain = this.isFilling;
    if (this.isFilling || !this.shown) return;
    this.isFilling = true;
    try {
      await this.take();
      this.error = undefined;
    } catch (error) {
      this.error = error instanceof ApiError ? error : new ApiError(0, "A picture did not arrive whole.");
    }
    this.isFilling = false;
    this.tell();
    if (this.fillsAgain) void this.fill();
  }

  private async take() {
    // The server's list still has those whose answers reach it later than this request.
    const answered = (this.answeredMeanwhile = answeredInOutbox(this.projectId));
    const count = Math.min(this.shown + LOOKAHEAD + answered.size, MOST_HELD);
    const request = { params: { path: { project_id: this.projectId } }, body: { count } };
    const { items } = await body(steady.POST("/api/v1/projects/{project_id}/questions", request));
    for (const id of answeredInOutbox(this.projectId)) answered.add(id);
    const open = items.filter(({ id }) => !answered.has(id));
    this.filledAt = Date.now();
    this.isDry = items.length < count;
    this.cards = this.cards.filter((card) => card.isUndone || open.some(({ id }) => id === card.question.id));
    const loads = open.filter((question) => !holds(this.cards, question)).map((question) => this.load(question));
    for (const load of await Promise.allSettled(loads)) if (load.status === "rejected") throw load.reason;
  }

  private async load(question: Question) {
    const card: Card = { question, natural: await loadPicture(question) };
    await this.colour(card);
    if (!holds(this.cards, question)) this.cards = [...this.cards, card];
    this.tell();
  }
}

const holds = (cards: Card[], { id }: Question) => cards.some((card) => card.question.id === id);
