import { Check, Copy, Trash2 } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { refresh } from "../api/queries";
import { Button, type Look } from "./Button";
import { DialogButton } from "./Dialog";
import { Form } from "./Form";
import { announce, complain } from "./Toasts";

/** Makes a change that needs no form, and says how it went. */
export async function act(change: () => Promise<unknown>, done?: string) {
  try {
    await change();
    if (done) announce(done);
  } catch (error) {
    complain(error as Error);
  }
  await refresh();
}

export function ActionButton({ action, done, ...look }: Look & { action: () => Promise<unknown>; done?: string }) {
  const [isBusy, setBusy] = useState(false);
  async function run() {
    setBusy(true);
    await act(action, done);
    setBusy(false);
  }
  return <Button {...look} busy={isBusy} onClick={run} />;
}

interface DeleteProps {
  /** The name of what goes. */
  what: string;
  verb?: string;
  /** Without it, the button is only an icon. */
  text?: string;
  action: () => Promise<unknown>;
  /** What else goes with it. */
  children: ComponentChildren;
}

export function DeleteButton({ what, verb = "Delete", text, action, children }: DeleteProps) {
  const button = text ? { text } : { kind: "quiet" as const, label: `${verb} ${what}` };
  return (
    <DialogButton button={{ icon: Trash2, ...button }} title={`${verb} ${what}?`}>
      <Form submit={verb} danger onSubmit={action}>
        <p>{children}</p>
      </Form>
    </DialogButton>
  );
}

/** A link or a token that is shown once. */
export function Secret({ label, value, children }: { label: string; value: string; children: ComponentChildren }) {
  const input = useRef<HTMLInputElement>(null);
  const [isCopied, setCopied] = useState(false);
  async function copy() {
    input.current!.select();
    if (navigator.clipboard) await navigator.clipboard.writeText(value);
    else document.execCommand("copy"); // plain HTTP has no clipboard API
    setCopied(true);
  }
  return (
    <div class="stack">
      <p>{children}</p>
      <div class="row tight">
        <input
          ref={input}
          readOnly
          aria-label={label}
          value={value}
          onFocus={(event) => event.currentTarget.select()}
        />
        <Button icon={isCopied ? Check : Copy} onClick={() => copy().catch(complain)}>
          {isCopied ? "Copied" : "Copy"}
        </Button>
      </div>
    </div>
  );
}
