import { keepPreviousData, QueryClient, useQuery } from "@tanstack/preact-query";
import { isPassing } from "./client";

const POLL_MS = 1000;

export const queries = new QueryClient({
  defaultOptions: {
    queries: {
      networkMode: "always", // a server on this machine works with no network
      retry: (failures, error) => failures < 2 && isPassing(error),
    },
  },
});

/** After a change: asks again for all that is on the screen, and forgets the rest. */
export function refresh() {
  queries.removeQueries({ type: "inactive" });
  return queries.invalidateQueries();
}

interface Options<T> {
  /** While this holds of the answer, and the tab is visible, it is asked for again and again. */
  pollWhile?: (answer: T) => boolean;
  /** Whether the answer can never change. */
  isFixed?: boolean;
  /** Whether the last answer stays on the screen while that for a new key is on its way. */
  keepsLast?: boolean;
  enabled?: boolean;
}

export function useAnswer<T>(
  key: unknown[],
  ask: () => Promise<T>,
  { pollWhile, isFixed, keepsLast, enabled }: Options<T> = {},
) {
  return useQuery({
    queryKey: key,
    queryFn: ask,
    enabled,
    staleTime: isFixed ? "static" : 0,
    placeholderData: keepsLast ? keepPreviousData : undefined,
    refetchInterval({ state: { data, error } }) {
      const isWorthAsking = !error || isPassing(error);
      return isWorthAsking && data !== undefined && pollWhile?.(data) ? POLL_MS : false;
    },
  });
}
