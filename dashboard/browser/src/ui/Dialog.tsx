import { X } from "lucide-preact";
import { type ComponentChildren, createContext } from "preact";
import { createPortal } from "preact/compat";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button, type Look } from "./Button";

/** Closes the dialog that a component is in. */
export const CloseDialog = createContext<(() => void) | undefined>(undefined);

interface Props {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}

export function Dialog({ title, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  const close = () => dialog.current?.close(); // the browser then gives the focus back
  useLayoutEffect(() => {
    dialog.current!.showModal();
    dialog.current!.querySelector<HTMLElement>("input, select")?.focus();
  }, []);
  // Outside its opener, whose styles it would take on.
  return createPortal(
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <header class="row tight">
        <h2 id={id} class="grow">
          {title}
        </h2>
        <Button kind="quiet" icon={X} label="Close" onClick={close} />
      </header>
      <CloseDialog.Provider value={close}>{children}</CloseDialog.Provider>
    </dialog>,
    document.body,
  );
}

interface ButtonProps extends Omit<Props, "onClose"> {
  button: Omit<Look, "children"> & { text?: string; disabled?: boolean };
}

/** A button that opens a dialog. The contents exist only while it is open. */
export function DialogButton({ button: { text, ...look }, ...dialog }: ButtonProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button {...look} aria-haspopup="dialog" onClick={() => setOpen(true)}>
        {text}
      </Button>
      {isOpen && <Dialog {...dialog} onClose={() => setOpen(false)} />}
    </>
  );
}
