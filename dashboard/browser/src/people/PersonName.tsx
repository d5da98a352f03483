import type { Person } from "../api/types";
import { useMe } from "../app/context";
import { Badge } from "../ui/status";

export const PersonName = ({ person }: { person: Person }) => (
  <>
    <bdi>{person.name}</bdi> {person.id === useMe().id && <span class="muted">(you)</span>}
  </>
);

export function Standing({ person }: { person: Person }) {
  if (person.disabled) return <Badge>Disabled</Badge>;
  return person.has_joined ? <Badge tone="good">Active</Badge> : <Badge tone="warning">Invited</Badge>;
}
