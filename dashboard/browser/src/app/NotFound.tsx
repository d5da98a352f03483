import { Compass } from "lucide-preact";
import { LinkButton } from "../ui/Button";
import { useTitle } from "../ui/Page";
import { Empty } from "../ui/status";

export function NotFound() {
  useTitle("Nothing here");
  return (
    <Empty icon={Compass} title="Nothing here" action={<LinkButton href="/">Go to your projects</LinkButton>}>
      This page does not exist, or your role cannot open it.
    </Empty>
  );
}
