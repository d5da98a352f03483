import { type ComponentChildren, Fragment } from "preact";
import { ago } from "./format";

type Named = { of: Record<string, ComponentChildren> };

const given = (facts: Named["of"]) => Object.entries(facts).filter(([, value]) => value != null && value !== false);

export const Facts = ({ of }: Named) => (
  <dl class="facts">
    {given(of).map(([name, value]) => (
      <Fragment key={name}>
        <dt>{name}</dt>
        <dd>{value}</dd>
      </Fragment>
    ))}
  </dl>
);

/** A few numbers, large. */
export const Figures = ({ of }: Named) => (
  <dl class="figures">
    {given(of).map(([name, value]) => (
      <div key={name}>
        <dt>{name}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);

export function When({ at }: { at: string }) {
  const moment = new Date(at);
  return (
    <time dateTime={moment.toISOString()} title={moment.toLocaleString()}>
      {ago(moment)}
    </time>
  );
}
