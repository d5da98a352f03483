import { LoaderCircle, type LucideIcon } from "lucide-preact";
import type { ComponentChildren, ComponentProps } from "preact";
import { Link } from "wouter-preact";

export interface Look {
  kind?: "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  label?: string;
  children?: ComponentChildren;
}

const attributes = ({ kind, label, children }: Look) => ({
  class: ["button", kind, !children && "icon"].filter(Boolean).join(" "),
  "aria-label": label,
  title: label,
});

export const Spinner = () => <LoaderCircle class="spin" />;

type Props = Look & { busy?: boolean } & Omit<ComponentProps<"button">, keyof Look>;

export function Button({ kind, icon: Icon, label, busy, children, disabled, ...rest }: Props) {
  return (
    <button type="button" disabled={busy || disabled} {...attributes({ kind, label, children })} {...rest}>
      {busy ? <Spinner /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function LinkButton({ href, icon: Icon, ...look }: Look & { href: string }) {
  return (
    <Link href={href} asChild>
      <a {...attributes(look)}>
        {Icon && <Icon />}
        {look.children}
      </a>
    </Link>
  );
}

export function DownloadButton({ href, icon: Icon, ...look }: Look & { href: string }) {
  return (
    <a href={href} download {...attributes(look)}>
      {Icon && <Icon />}
      {look.children}
    </a>
  );
}
