import type { UseQueryResult } from "@tanstack/preact-query";
import { CircleAlert, CircleCheck, Compass, Info, type LucideIcon, RotateCw, TriangleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { ApiError } from "../api/client";
import { Button, LinkButton, Spinner } from "./Button";

export type Tone = "plain" | "good" | "busy" | "warning" | "danger";

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

const ICONS = { plain: Info, good: CircleCheck, busy: Info, warning: TriangleAlert, danger: CircleAlert };

export function Notice({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }) {
  const Icon = ICONS[tone];
  return (
    <div class={`notice ${tone}`} role={tone === "danger" ? "alert" : "status"}>
      <Icon />
      <div class="grow">{children}</div>
    </div>
  );
}

export function Progress({ share, label, tone = "busy" }: { share: number; label: string; tone?: Tone }) {
  return <progress class={tone} value={share} aria-label={label} />;
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  tone?: Tone;
  action?: ComponentChildren;
  children?: ComponentChildren;
}

export function Empty({ icon: Icon, title, tone = "plain", action, children }: EmptyProps) {
  return (
    <div class="empty">
      <span class={`emblem ${tone}`}>
        <Icon />
      </span>
      <h2>{title}</h2>
      <p>{children}</p>
      <div class="row">{action}</div>
    </div>
  );
}

export const Loading = () => (
  <p class="loading" role="status">
    <Spinner /> Loading
  </p>
);

export const NothingHere = ({ children }: { children: ComponentChildren }) => (
  <Empty icon={Compass} title="Nothing here" action={<LinkButton href="/">Go to your projects</LinkButton>}>
    {children}
  </Empty>
);

export function Failed({ error, retry }: { error: Error; retry: () => void }) {
  if (error instanceof ApiError && error.status === 404) {
    return <NothingHere>{error.message}</NothingHere>;
  }
  const again = (
    <Button icon={RotateCw} onClick={retry}>
      Try again
    </Button>
  );
  return (
    <Empty icon={CircleAlert} tone="danger" title="This did not load" action={again}>
      {error.message}
    </Empty>
  );
}

/** Shows what a query gave. If a later refresh fails, the last answer stays. */
export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children: (data: T) => ComponentChildren }) {
  if (query.data !== undefined) return <>{children(query.data)}</>;
  return query.error ? <Failed error={query.error} retry={() => query.refetch()} /> : <Loading />;
}
