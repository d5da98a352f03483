import type { ComponentChildren } from "preact";
import { Button, type Look } from "../ui/Button";

/** What to do with the tool in hand, and its buttons. */
export const Banner = ({ hint, children }: { hint: ComponentChildren; children?: ComponentChildren }) => (
  <div class="card map-banner row" role="group" aria-label="Tool">
    <span aria-live="polite">{hint}</span>
    {children}
  </div>
);

interface Props extends Look {
  /** As it is printed on the key. */
  press: string;
  about?: string;
  isOn?: boolean;
  disabled?: boolean;
  onClick?: () => unknown;
}

/** A click leaves the focus where it was, so that Enter and the arrows still reach the map. */
export const KeyButton = ({ press, about, isOn, children, ...button }: Props) => (
  <Button
    {...button}
    title={about}
    aria-pressed={isOn}
    aria-keyshortcuts={press}
    onMouseDown={(event) => event.preventDefault()}
  >
    <span class="grow">{children}</span>
    <kbd aria-hidden>{press}</kbd>
  </Button>
);
