import { useQuery } from "@tanstack/preact-query";
import { useLayoutEffect, useReducer } from "preact/hooks";
import { api, at, body } from "../api/client";
import { queries } from "../api/queries";
import { steady } from "./connection";
import type { Deck } from "./Deck";
import type { Loop, LoopChange } from "./shapes";

const PATH = "/api/v1/projects/{project_id}/labeling";

export function useLoop(project_id: number, deck?: Deck) {
  const ask = () => body(steady.GET(PATH, at({ project_id })));
  const queryKey = ["loop", project_id];
  // A deck tells of a lost connection or login itself, and a toast would lie over the answers' buttons.
  const keepLast = (error: Error) => queries.getQueryData<Loop>(queryKey) ?? Promise.reject(error);
  return useQuery({
    queryKey,
    queryFn: () => deck?.counting(ask).catch(keepLast) ?? ask(),
    gcTime: 0,
    refetchInterval: ({ state }) => (state.data?.state === "starting" ? 1000 : 3000),
  });
}

export const changeLoop = (project_id: number, change: LoopChange) =>
  api.PATCH(PATH, { ...at({ project_id }), body: change });

export const retrain = (project_id: number) => api.POST(`${PATH}/retrain`, at({ project_id }));

/** Draws the component again whenever the deck changes. */
export function useFollowing(deck: Deck) {
  const [, redraw] = useReducer<number, void>((times) => times + 1, 0);
  useLayoutEffect(() => deck.subscribe(redraw), [deck]);
}
