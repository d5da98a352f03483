import { useEffect, useRef, useState } from "preact/hooks";

/** A value for a slider: it follows the hand at once, and is saved when the hand rests. */
export function useSettled(saved: number, save: (value: number) => unknown) {
  const [moving, setMoving] = useState<number>();
  const timer = useRef<number>();
  useEffect(() => () => clearTimeout(timer.current), []);

  function move(value: number) {
    setMoving(value);
    clearTimeout(timer.current);
    const own = (timer.current = setTimeout(async () => {
      await save(value);
      if (timer.current === own) setMoving(undefined);
    }, 200));
  }

  return [moving ?? saved, move] as const;
}
