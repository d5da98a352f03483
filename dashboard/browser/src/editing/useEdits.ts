import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ReadyImage } from "../api/types";
import { useMe } from "../app/context";
import { type Edit, type KeyedEdit, send, useOutbox, waiting } from "../labeling/outbox";
import { announce, complain } from "../ui/Toasts";

type OnImage<T> = T extends { image_id: number } ? Omit<T, "image_id"> : never;
export type Change = OnImage<Edit>;

const OTHERS_MS = 20_000; // after which other people's edits show

const NOUNS: Record<Change["kind"], string> = {
  draw: "outline",
  accept: "acceptance",
  erase: "deletion",
  merge: "merge",
  split: "split",
  paint: "stroke",
  complete: "complete area",
  part: "label of a part",
};

const MOST_UNDONE = 500;

type Done = { key: string; kind: Change["kind"] };

/** What this tab has done. It outlasts a reload, if the browser stores it. */
function useHistory(name: string) {
  const [history] = useState<Done[]>(() => {
    try {
      return JSON.parse(sessionStorage.getItem(name) ?? "[]");
    } catch {
      return [];
    }
  });
  useLayoutEffect(() => {
    try {
      sessionStorage.setItem(name, JSON.stringify(history.slice(-MOST_UNDONE)));
    } catch {}
  }, [history.length, history.at(-1)]);
  return history;
}

/** The edits of one image, from when they are made until the labels on the map hold them. */
export function useEdits({ id: image_id, project_id }: ReadyImage) {
  const outbox = useOutbox();
  const [revision, setRevision] = useState(0);
  const [unsettled, setUnsettled] = useState<{ edit: KeyedEdit; revision?: number }[]>([]);
  const sent = useRef<KeyedEdit[]>([]);
  const history = useHistory(`overflight.done.${useMe().account}.${image_id}`);

  useLayoutEffect(() => {
    const now = waiting(project_id).filter((edit) => ("image_id" in edit ? edit.image_id === image_id : true));
    const keys = new Set(now.map(({ key }) => key));
    const landed = sent.current.filter(({ key }) => !keys.has(key));
    if (!landed.length && now.length === sent.current.length) return;
    sent.current = now;
    if (landed.length) setRevision(revision + 1);
    const saved = landed.filter(({ key }) => !outbox.refusals.some((refusal) => refusal.key === key));
    setUnsettled((before) => [
      ...before.filter((each) => each.revision),
      ...saved.map((edit) => ({ edit, revision: revision + 1 })),
      ...now.map((edit) => ({ edit })),
    ]);
  }, [outbox]);

  useEffect(() => {
    const timer = setInterval(
      () => !document.hidden && navigator.onLine && !sent.current.length && setRevision((last) => last + 1),
      OTHERS_MS,
    );
    return () => clearInterval(timer);
  }, []);

  const pending = useMemo(() => {
    const edits = unsettled.map(({ edit }) => edit);
    return edits.filter(({ key }) => !edits.some((edit) => edit.kind === "undo" && edit.undone_key === key));
  }, [unsettled]);

  /** Gives its key. */
  function make(change: Change) {
    const { key, saved } = send(project_id, { ...change, image_id });
    const done = { key, kind: change.kind };
    history.push(done);
    void saved.then((refusal) => {
      if (refusal && history.includes(done)) history.splice(history.indexOf(done), 1);
      if (refusal) complain(new Error(refusal));
    });
    return key;
  }

  function undo() {
    const last = history.pop();
    if (!last) return announce("There is nothing of yours to undo.");
    announce(`Your last ${NOUNS[last.kind]} is undone.`);
    const { saved } = send(project_id, { kind: "undo", undone_key: last.key });
    return saved.then((refusal) => refusal && complain(new Error(refusal)));
  }

  /** The labels of this revision are on the screen. */
  function settle(shown: number) {
    const isIn = (each: { revision?: number }) => (each.revision ?? Infinity) <= shown;
    setUnsettled((before) => (before.some(isIn) ? before.filter((each) => !isIn(each)) : before));
  }

  /** Whether an edit of this tab is neither undone nor refused. */
  const stands = (key: string) => history.some((done) => done.key === key);

  return { pending, revision, make, undo, stands, canUndo: history.length > 0, settle };
}

export type Edits = ReturnType<typeof useEdits>;
