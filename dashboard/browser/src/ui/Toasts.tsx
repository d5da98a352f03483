import { CircleAlert, CircleCheck } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";

interface Toast {
  text: string;
  isFailure: boolean;
}

let show: (toast: Toast) => void = () => {};

export const announce = (text: string) => show({ text, isFailure: false });
export const complain = (error: Error) => show({ text: error.message, isFailure: true });

/** The latest word on an action, for a few seconds. */
export function Toasts() {
  const [toast, setToast] = useState<Toast>();
  show = setToast;
  useEffect(() => {
    const timer = setTimeout(() => setToast(undefined), toast?.isFailure ? 10_000 : 3500);
    return () => clearTimeout(timer);
  }, [toast]);
  return (
    <div class="toasts" role="status">
      {toast && (
        <p class={toast.isFailure ? "toast danger" : "toast"}>
          {toast.isFailure ? <CircleAlert /> : <CircleCheck />}
          {toast.text}
        </p>
      )}
    </div>
  );
}
