import { useLayoutEffect, useRef } from "preact/hooks";

/**
 * Nobody can have judged what was not yet on the screen when they pressed. `secondsSeen` gives how long the thing with
 * this id had been there at an event, or 0. The element with `ref` has the id as `data-drawn` from then on.
 */
export function useDrawn(id: number | string | undefined) {
  const ref = useRef<HTMLDivElement>(null);
  const since = useRef(Infinity);
  useLayoutEffect(() => {
    if (id === undefined) return;
    const element = ref.current!;
    const frame = requestAnimationFrame(() => {
      since.current = performance.now();
      element.dataset.drawn = String(id);
    });
    return () => {
      cancelAnimationFrame(frame);
      since.current = Infinity;
      delete element.dataset.drawn;
    };
  }, [id]);
  return { ref, secondsSeen: (event: Event) => Math.max(event.timeStamp - since.current, 0) / 1000 };
}
