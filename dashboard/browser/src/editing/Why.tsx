import { Check, X } from "lucide-preact";
import type Polygon from "ol/geom/Polygon";
import { useEffect, useMemo, useState } from "preact/hooks";
import { api, at, body } from "../api/client";
import { useAnswer } from "../api/queries";
import type { components } from "../api/schema";
import { useKeys } from "../labeling/keys";
import { useMap } from "../map/MapView";
import { Button, Spinner } from "../ui/Button";
import { Loaded, Notice } from "../ui/status";
import { Legend } from "./Legend";
import { FATES, fateOf, idOf, type Part, PartLayer } from "./PartLayer";
import { ringsOf } from "./things";
import type { Edits } from "./useEdits";

type Step = components["schemas"]["Inspection"]["step"];

const CHAIN = ["Edges", "Lines", "Junctions", "Pairs", "Us", "Parallelograms"];
const LOST_AT: Record<Step, number> = {
  "no edges": 0,
  "no lines": 1,
  "lines filtered": 1,
  "no junction": 2,
  "junctions filtered": 2,
  "no pair": 3,
  "pairs filtered": 3,
  "no U": 4,
  "Us filtered": 4,
  "no parallelogram": 5,
  "parallelogram filtered": 5,
  "outdone by rivals": 5,
  found: 6,
};
const LEVELS = { lines: "Line", junctions: "Junction", us: "U" };
type Level = keyof typeof LEVELS;

const Chain = ({ lostAt }: { lostAt: number }) => (
  <ol class="chain" aria-label="Steps of the grouping">
    {CHAIN.map((name, place) => (
      <li
        class={`badge ${place < lostAt ? "good" : place === lostAt ? "danger" : ""}`}
        aria-current={place === lostAt ? "step" : undefined}
      >
        {place < lostAt ? <Check /> : place === lostAt && <X />}
        {name}
        {place === lostAt && ": lost here"}
      </li>
    ))}
  </ol>
);

interface Props {
  imageId: number;
  outline: Polygon;
  edits: Edits;
  onClose: () => void;
}

/** Which step of the grouping lost or made a roof, with its parts to label. */
export function Why({ imageId, outline, edits, onClose }: Props) {
  const { map, frame } = useMap();
  const request = { ...at({ image_id: imageId }), body: { rings: ringsOf(frame, outline) } };
  const ask = () => body(api.POST("/api/v1/images/{image_id}/inspections", request));
  const inspection = useAnswer(["inspection", request], ask);
  const [wanted, setLevel] = useState<Level>();
  const [chosen, setChosen] = useState<string>();
  const [said, setSaid] = useState<{ id: string; isRoof: boolean; key: string }[]>([]);

  const all = inspection.data?.parts;
  const lostAt = LOST_AT[inspection.data?.step ?? "found"];
  const level = wanted ?? (lostAt < 2 || lostAt > 5 ? "lines" : lostAt < 4 ? "junctions" : "us");
  const parts = useMemo(() => all?.filter((part) => part.level === level) ?? [], [all, level]);
  const place = parts.findIndex((part) => idOf(part) === chosen);
  const standing = said.filter(({ key }) => edits.stands(key));
  const saidOf = (part: Part) => standing.findLast(({ id }) => id === idOf(part))?.isRoof;

  useEffect(() => {
    const padding = [90, map.getSize()![0]! > 600 ? 420 : 90, 90, 110];
    map.getView().fit(outline, { padding, minResolution: 1 / 7, duration: 300 });
  }, []);

  // Once a label of a part, or its undoing, is saved.
  useEffect(() => void (said.length && !edits.pending.length && inspection.refetch()), [edits.pending]);

  function say(part: Part, is_roof: boolean) {
    const key = edits.make({ kind: "part", part: { level: part.level, features: part.features, is_roof } });
    setSaid([...said, { id: idOf(part), isRoof: is_roof, key }]);
    setChosen(idOf(part));
    setLevel(level);
  }

  const move = (by: number) => () =>
    parts.length && setChosen(idOf(parts.at((Math.max(place, -by) + by) % parts.length)!));
  const saying = (isRoof: boolean) => () => place >= 0 && say(parts[place]!, isRoof);
  useKeys({ Escape: onClose, Y: saying(true), N: saying(false), ".": move(1), ",": move(-1) });
  useEffect(() => document.querySelector(".parts [aria-current]")?.scrollIntoView({ block: "nearest" }), [chosen]);

  const row = (part: Part, number: number) => (
    <li
      key={idOf(part)}
      aria-current={number === place || undefined}
      onPointerEnter={() => setChosen(idOf(part))}
      onFocusIn={() => setChosen(idOf(part))}
    >
      <span class={`swatch ${part.is_kept ? "" : "dashed"}`} style={{ color: fateOf(part).colour }} />
      <span class="grow">
        {LEVELS[level]} {number + 1} <span class="muted">{fateOf(part).name.toLowerCase()}</span>
      </span>
      <Button aria-pressed={saidOf(part) === true} onClick={() => say(part, true)}>
        Roof
      </Button>
      <Button aria-pressed={saidOf(part) === false} onClick={() => say(part, false)}>
        Not
      </Button>
    </li>
  );

  return (
    <aside class="card inspector why" aria-label="Inspection" aria-busy={inspection.isFetching}>
      <PartLayer outline={outline} parts={parts} chosen={place < 0 ? undefined : chosen} onChoose={setChosen} />
      <header class="row tight">
        <h2 class="grow">{!all ? "Why?" : lostAt < CHAIN.length ? "Why it was lost" : "How it was made"}</h2>
        {all && inspection.isFetching && <Spinner />}
        <Button kind="quiet" icon={X} label="Close" onClick={onClose} />
      </header>
      <Loaded query={inspection}>
        {({ explanation, parts: found }) => (
          <>
            {inspection.error && <Notice tone="danger">{inspection.error.message}</Notice>}
            <p aria-live="polite">{explanation}</p>
            <Chain lostAt={lostAt} />
            <div class="row tight fill">
              {Object.entries(LEVELS).map(([name, noun]) => (
                <Button aria-pressed={name === level} onClick={() => setLevel(name as Level)}>
                  {noun}s <span class="muted">{found.filter((part) => part.level === name).length}</span>
                </Button>
              ))}
            </div>
            <Legend
              entries={Object.values(FATES).map((fate) => [
                fate.name,
                fate.colour,
                fate === FATES.dropped ? "dashed" : undefined,
              ])}
            />
            {parts.length ? (
              <>
                <p class="muted small keyed">
                  Does it belong to a roof? The filters learn from your answer.
                  <br />
                  <kbd>,</kbd> <kbd>.</kbd> choose, <kbd>Y</kbd> <kbd>N</kbd> answer.
                </p>
                <ul class="parts">{parts.map(row)}</ul>
              </>
            ) : (
              <p class="muted">There are none near this outline.</p>
            )}
          </>
        )}
      </Loaded>
    </aside>
  );
}
