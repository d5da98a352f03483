import { useLayoutEffect } from "preact/hooks";

type Actions = Record<string, (() => unknown) | false | undefined>;

const TYPED_INTO = "select, textarea, dialog, input:not([type=checkbox], [type=range])";
const PRESSED = "button, a, input, summary";

/** By `KeyboardEvent.key` in lower case, with "ctrl+" before it if Control or Command is held. */
export function useKeys(actions: Actions) {
  useLayoutEffect(() => {
    function act(event: KeyboardEvent) {
      const key = `${event.ctrlKey || event.metaKey ? "ctrl+" : ""}${event.key.toLowerCase()}`;
      const isTaken = (event.target as Element).closest(key === "enter" || key === " " ? PRESSED : TYPED_INTO);
      const action = actions[key];
      if (!action || isTaken || event.defaultPrevented || (event.repeat && !"[]".includes(key))) return;
      event.preventDefault();
      action();
    }
    addEventListener("keydown", act);
    return () => removeEventListener("keydown", act);
  });
}
