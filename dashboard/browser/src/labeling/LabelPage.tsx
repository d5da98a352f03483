import { BookOpen, Contrast, EyeOff, LayoutGrid, Palette, Undo2 } from "lucide-preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { useProject } from "../app/context";
import { useAddress } from "../ui/address";
import { useTitle } from "../ui/Page";
import { Loaded } from "../ui/status";
import { WORDING } from "./answers";
import { KeyButton } from "./controls";
import { type Card, Deck } from "./Deck";
import { Grid, SHEET } from "./Grid";
import { Instructions } from "./Instructions";
import { useFollowing, useLoop } from "./loop";
import { Picture } from "./Picture";
import { SaveStatus } from "./SaveStatus";
import type { Loop } from "./shapes";
import { SidePanel } from "./SidePanel";
import { Single } from "./Single";
import { Off, Waiting } from "./states";

/** A choice that lasts through a reload. */
function useSwitch(name: string) {
  const address = useAddress();
  const isOn = !!address.text(name);
  return { isOn, onPress: () => address.change({ [name]: isOn ? undefined : 1 }) };
}

function Desk({ loop, deck }: { loop: Loop; deck: Deck }) {
  const { target } = useProject();
  const [grid, contrast, falseColour] = [useSwitch("grid"), useSwitch("contrast"), useSwitch("false_colour")];
  const [isReading, setReading] = useState(false);
  const [hidesOutline, hideOutline] = useState(false);
  const shown = grid.isOn ? SHEET : 1;
  useTitle("Labeling");
  useFollowing(deck);
  useLayoutEffect(() => deck.showFalseColour(falseColour.isOn), [falseColour.isOn]);
  useLayoutEffect(() => deck.deal(shown), [shown, loop.state === "ready"]);
  useLayoutEffect(() => hideOutline(false), [deck.cards[0]]); // the next one cannot be judged without it

  const draw = ({ question, natural, falseColour: other }: Card) => (
    <Picture
      scene={question}
      bitmap={(falseColour.isOn && other) || natural}
      isClose={grid.isOn}
      hasContrast={contrast.isOn}
      hidesOutline={hidesOutline}
    />
  );
  const tools = (
    <div class="tools">
      <KeyButton shortcut="Z" icon={Undo2} disabled={!deck.steps.length} onPress={() => deck.undo()}>
        Undo
      </KeyButton>
      <KeyButton shortcut="H" icon={EyeOff} isOn={hidesOutline} onPress={() => hideOutline(!hidesOutline)}>
        Hide outline
      </KeyButton>
    </div>
  );
  const View = grid.isOn ? Grid : Single;
  return (
    <div class="label-page">
      <div class="desk">
        <header class="row">
          <h1>{WORDING[target].question}</h1>
          <SaveStatus />
          <div class="switches row tight">
            {deck.cards.slice(0, shown).some((card) => card.question.has_false_colour) && (
              <KeyButton shortcut="F" class="quiet" icon={Palette} {...falseColour}>
                False colour
              </KeyButton>
            )}
            <KeyButton shortcut="C" class="quiet" icon={Contrast} {...contrast}>
              Contrast
            </KeyButton>
            <KeyButton shortcut="G" class="quiet" icon={LayoutGrid} {...grid}>
              Grid
            </KeyButton>
            <KeyButton shortcut="I" also="?" class="quiet" icon={BookOpen} onPress={() => setReading(true)}>
              Instructions
            </KeyButton>
          </div>
        </header>
        <View deck={deck} draw={draw} tools={tools} waiting={<Waiting loop={loop} deck={deck} />} />
      </div>
      <SidePanel loop={loop} own={deck.own ?? loop.own_edits} />
      {isReading && <Instructions text={loop.instructions} onClose={() => setReading(false)} />}
    </div>
  );
}

export function LabelPage() {
  const { id } = useProject();
  const deck = useMemo(() => new Deck(id), [id]);
  return (
    <Loaded query={useLoop(id, deck)}>
      {(loop) => (loop.is_on ? <Desk loop={loop} deck={deck} /> : <Off loop={loop} />)}
    </Loaded>
  );
}
