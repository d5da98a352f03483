import { useLayoutEffect, useRef } from "preact/hooks";

export type Action = (event: Event) => void;
type Bindings = Record<string, Action | undefined>;

/** Such as `Y`, `Shift+Y`, `1` or `Enter`. A layout without Latin letters or plain digits goes by the key's place. */
function nameOf({ key, code, shiftKey }: KeyboardEvent) {
  const name = /^[a-z]$/i.test(key) ? key.toUpperCase() : (/^(?:Key|Digit)(.)$/.exec(code)?.[1] ?? key);
  return shiftKey && /^\w$/.test(name) ? `Shift+${name}` : name;
}

/** Keys for the whole page, but for dialogs and fields. Only the arrows repeat when held. */
export function useKeys(bindings: Bindings) {
  const latest = useRef(bindings);
  latest.current = bindings;
  useLayoutEffect(() => {
    function press(event: KeyboardEvent) {
      const name = nameOf(event);
      const isCommand = event.altKey || ((event.ctrlKey || event.metaKey) && name !== "Z");
      const takers = name === "Enter" ? "input, select, textarea, a, button:not(.cell)" : "input, select, textarea";
      const isTaken = document.querySelector("dialog[open]") || (event.target as Element).closest?.(takers);
      const action = latest.current[name];
      if (!action || isCommand || isTaken) return;
      event.preventDefault();
      if (!event.repeat || name.startsWith("Arrow")) action(event);
    }
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);
}
