import { type ComponentChildren, createContext } from "preact";
import { useContext, useRef, useState } from "preact/hooks";
import { ApiError } from "../api/client";
import { refresh } from "../api/queries";
import { Button } from "./Button";
import { CloseDialog } from "./Dialog";
import { Notice } from "./status";

/** The server's message for each field that it refused. */
export const FieldErrors = createContext<Record<string, string>>({});

/** What was typed into a form. A blank number is undefined, so that the server's default holds. */
export class Entries {
  constructor(private data: FormData) {}

  text = (name: string) => String(this.data.get(name) ?? "");
  has = (name: string) => this.text(name) !== "";
  number = (name: string) => (this.has(name) ? Number(this.text(name)) : undefined);
  numbers = (name: string) => this.data.getAll(name).map(Number);
  texts = (name: string) => this.data.getAll(name).map(String);
  files = (name: string) => this.data.getAll(name).filter((file): file is File => file instanceof File && !!file.name);
}

interface Props {
  submit: string;
  danger?: boolean;
  /** Whether its dialog stays open after a success. */
  stays?: boolean;
  onSubmit: (entries: Entries, form: HTMLFormElement) => Promise<unknown>;
  children: ComponentChildren;
}

/** A form that keeps what was typed when the server refuses it, and shows each message by its field. */
export function Form({ submit, danger, stays, onSubmit, children }: Props) {
  const form = useRef<HTMLFormElement>(null);
  const close = useContext(CloseDialog);
  const [isBusy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<{ fields: Record<string, string>; message?: string }>({ fields: {} });

  function show(error: Error) {
    const detail = Object.entries(error instanceof ApiError ? error.detail : {});
    const inputOf = (name: string) => form.current?.querySelector<HTMLElement>(`[name="${CSS.escape(name)}"]`);
    const placed = detail.filter(([name]) => inputOf(name));
    const isAllPlaced = placed.length > 0 && placed.length === detail.length;
    setRefusal({ fields: Object.fromEntries(placed), message: isAllPlaced ? undefined : error.message });
    const first = placed[0] && inputOf(placed[0][0]);
    first?.closest("details")?.setAttribute("open", "");
    first?.focus();
  }

  async function send(event: SubmitEvent) {
    event.preventDefault();
    setBusy(true);
    setRefusal({ fields: {} });
    try {
      await onSubmit(new Entries(new FormData(form.current!)), form.current!);
      if (!stays) close?.();
      void refresh();
    } catch (error) {
      show(error as Error);
    }
    setBusy(false);
  }

  return (
    <form ref={form} class="form" onSubmit={send}>
      <FieldErrors.Provider value={refusal.fields}>{children}</FieldErrors.Provider>
      {refusal.message && <Notice tone="danger">{refusal.message}</Notice>}
      <div class="row end">
        {close && <Button onClick={close}>Cancel</Button>}
        <Button type="submit" kind={danger ? "danger" : "primary"} busy={isBusy}>
          {submit}
        </Button>
      </div>
    </form>
  );
}
