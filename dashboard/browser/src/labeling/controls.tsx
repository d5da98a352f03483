import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { ANSWERS, MEANINGS } from "./answers";
import { type Action, useKeys } from "./keys";
import type { Meaning } from "./shapes";

interface Props {
  shortcut: string;
  /** A second key, which is not shown. */
  also?: string;
  icon?: LucideIcon;
  class?: string;
  isOn?: boolean;
  disabled?: boolean;
  onPress: Action;
  children: ComponentChildren;
}

/** A button with a key, which it shows. A click leaves the focus where it was, so that Enter does not press it again. */
export function KeyButton(props: Props) {
  const { shortcut, also = shortcut, icon: Icon, class: look = "", isOn, disabled, onPress, children } = props;
  useKeys(disabled ? {} : { [shortcut]: onPress, [also]: onPress });
  return (
    <button
      type="button"
      class={`button keyed ${look}`}
      aria-keyshortcuts={shortcut}
      aria-pressed={isOn}
      disabled={disabled}
      onClick={onPress}
      onMouseDown={(event) => event.preventDefault()}
      onKeyDown={(event) => event.repeat && event.key === "Enter" && event.preventDefault()}
    >
      {Icon && <Icon />}
      <span>{children}</span>
      <kbd aria-hidden>{shortcut.replace("Shift+", "⇧")}</kbd>
    </button>
  );
}

interface AnswerProps {
  disabled?: boolean;
  onAnswer: (meaning: Meaning, event: Event) => void;
}

export function AnswerButtons({ disabled, onAnswer }: AnswerProps) {
  return (
    <div class="answers" role="group" aria-label="Answer">
      {MEANINGS.map((meaning) => (
        <KeyButton
          class={`answer ${meaning}`}
          shortcut={ANSWERS[meaning].keys[0]}
          also={ANSWERS[meaning].keys[1]}
          icon={ANSWERS[meaning].icon}
          disabled={disabled}
          onPress={(event) => onAnswer(meaning, event)}
        >
          {ANSWERS[meaning].title}
        </KeyButton>
      ))}
    </div>
  );
}

export function Said({ meaning }: { meaning: Meaning }) {
  const { title, icon: Icon } = ANSWERS[meaning];
  return (
    <span class={`badge said ${meaning}`}>
      <Icon />
      {title}
    </span>
  );
}
