import { ChevronLeft, ChevronRight } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { useAddress } from "./address";
import { Button } from "./Button";
import { count } from "./format";

export const usePage = () => Math.max(useAddress().number("page") ?? 1, 1);

export function Pager({ of: { total, page, per_page } }: { of: { total: number; page: number; per_page: number } }) {
  const { change } = useAddress();
  const last = Math.max(Math.ceil(total / per_page), 1);
  useEffect(() => {
    if (page > last) change({ page: last }); // the page's last item was deleted
  }, [page, last]);
  if (last === 1) return null;
  return (
    <nav class="pager row" aria-label="Pages">
      <span class="grow muted">
        {count((page - 1) * per_page + 1)}–{count(Math.min(page * per_page, total))} of {count(total)}
      </span>
      <Button
        icon={ChevronLeft}
        label="Previous page"
        disabled={page <= 1}
        onClick={() => change({ page: page - 1 })}
      />
      <Button
        icon={ChevronRight}
        label="Next page"
        disabled={page >= last}
        onClick={() => change({ page: page + 1 })}
      />
    </nav>
  );
}
