import type { ComponentChildren } from "preact";

/** What to do with the tool in hand, and its buttons. */
export const Banner = ({ hint, children }: { hint: ComponentChildren; children?: ComponentChildren }) => (
  <div class="card map-banner row" role="group" aria-label="Tool">
    <span aria-live="polite">{hint}</span>
    {children}
  </div>
);
