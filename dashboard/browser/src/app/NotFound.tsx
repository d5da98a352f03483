import { useTitle } from "../ui/Page";
import { NothingHere } from "../ui/status";

export function NotFound() {
  useTitle("Nothing here");
  return <NothingHere>This page does not exist, or your role cannot open it.</NothingHere>;
}
