import type { ComponentChildren } from "preact";
import { createContext } from "preact";
import { useContext, useEffect } from "preact/hooks";

/** What a page's title is part of, such as a project. */
export const TitleScope = createContext("");

export function useTitle(title: string) {
  const scope = useContext(TitleScope);
  useEffect(() => {
    document.title = [title, scope, "Overflight"].filter(Boolean).join(" · ");
  }, [title, scope]);
}

interface Props {
  title: string;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

function Heading({ level: Level, title, about, actions }: Props & { level: "h1" | "h2" }) {
  return (
    <header class="heading">
      <div>
        <Level>{title}</Level>
        {about && <p class="muted">{about}</p>}
      </div>
      {actions && <div class="row">{actions}</div>}
    </header>
  );
}

export function Page({ narrow, children, ...heading }: Props & { narrow?: boolean }) {
  useTitle(heading.title);
  return (
    <div class={narrow ? "page narrow" : "page"}>
      <Heading level="h1" {...heading} />
      {children}
    </div>
  );
}

/** A `flush` card has no padding, for a table or a list. */
export function Card({ title, flush, children, ...heading }: Partial<Props> & { flush?: boolean }) {
  return (
    <section class="card" aria-label={title}>
      {title && <Heading level="h2" title={title} {...heading} />}
      {flush ? children : children && <div class="card-body stack">{children}</div>}
    </section>
  );
}
