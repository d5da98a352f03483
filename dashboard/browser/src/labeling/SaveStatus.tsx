import { CircleAlert, CloudCheck, CloudOff, CloudUpload } from "lucide-preact";
import { DeleteButton } from "../ui/actions";
import { count, plural } from "../ui/format";
import { Badge } from "../ui/status";
import { discardFailing, forgetRefusals, useOutbox } from "./outbox";

export const loginUrl = () => `/login?next=${encodeURIComponent(location.pathname + location.search)}`;

/** Whether all edits are on the server. A `quiet` one shows only trouble. */
export function SaveStatus({ quiet }: { quiet?: boolean }) {
  const { pending, isOffline, needsLogin, failure, isUnstored, refusals } = useOutbox();
  const cause = needsLogin ? "you are logged out" : isOffline ? "no connection" : failure;
  const refusal = refusals.at(-1);
  if (quiet && !cause && !refusal) return null;
  return (
    <div class="save-status row">
      {cause ? (
        <span class="badge warning" role="status">
          <CloudOff />
          <span class="clip" title={cause}>
            {count(pending)} not saved yet: {cause}
            {isUnstored && " (keep this tab open)"}
          </span>
          {needsLogin && (
            <a href={loginUrl()} target={isUnstored ? "_blank" : undefined}>
              Log in
            </a>
          )}
        </span>
      ) : (
        !quiet && (
          <Badge>
            {pending ? <CloudUpload /> : <CloudCheck />}
            {pending ? "Saving" : "Saved"}
          </Badge>
        )
      )}
      {failure && cause === failure && (
        <DeleteButton what="the unsaved edits" verb="Discard" action={async () => discardFailing()}>
          The server says: {failure} They are kept and tried again, unless you discard them for good.
        </DeleteButton>
      )}
      {refusal && (
        <span class="badge danger" role="alert">
          <CircleAlert />
          <span class="clip" title={refusal.message}>
            {plural(refusals.length, "edit")} refused: {refusal.message}
          </span>
          <button type="button" class="link" onClick={forgetRefusals}>
            Dismiss
          </button>
        </span>
      )}
    </div>
  );
}
