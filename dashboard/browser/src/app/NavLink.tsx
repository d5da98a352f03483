import type { ComponentChildren } from "preact";
import { Link, useLocation } from "wouter-preact";

interface Props {
  href: string;
  class?: string;
  /** By default it is current at its address and below. */
  isCurrent?: (path: string) => boolean;
  children: ComponentChildren;
}

export function NavLink({ href, isCurrent = (path) => `${path}/`.startsWith(`${href}/`), ...link }: Props) {
  const [path] = useLocation();
  return (
    <Link href={href} asChild>
      <a {...link} aria-current={isCurrent(path) ? "page" : undefined} />
    </Link>
  );
}
