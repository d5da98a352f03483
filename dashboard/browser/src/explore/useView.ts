import { useCallback } from "preact/hooks";
import type { ReadyImage } from "../api/types";
import { useAddress } from "../ui/address";
import { useSettled } from "../ui/useSettled";
import { useResults, useSummary } from "./results";

/** What the map shows of an image. All that the user chose is kept in the address. */
export function useView(image: ReadyImage) {
  const { text, number, change } = useAddress();
  const results = useResults(image.id);
  const job =
    text("result") === "none" ? undefined : (results.all.find(({ id }) => id === number("result")) ?? results.usual);
  const summary = useSummary(job, image.id);
  const [leastScore, setLeastScore] = useSettled(number("score") ?? summary.data?.threshold ?? 0, (score) =>
    change({ score }),
  );
  const hasNoResult = results.query.isSuccess && !results.usual;
  return {
    image,
    results,
    job,
    summary,
    leastScore,
    setLeastScore,
    picked: number("object"),
    pick: useCallback((object?: number) => change({ object, result: job?.id }), [job?.id]),
    showResult: (result: string | number) => change({ result, score: undefined, object: undefined }),
    showsLabels: (number("labels") ?? Number(hasNoResult)) === 1,
    showLabels: (isOn: boolean) => change({ labels: Number(isOn) }),
  };
}

export type View = ReturnType<typeof useView>;
