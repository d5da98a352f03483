import { useSearchParams } from "wouter-preact";

type Changes = Record<string, string | number | undefined>;

/** State that lives in the address, so that it survives a reload and can be sent to others. */
export function useAddress() {
  const [parameters, setParameters] = useSearchParams();

  function change(changes: Changes) {
    const changed = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(changes)) {
      if (value === undefined || value === "") changed.delete(name);
      else changed.set(name, String(value));
    }
    setParameters(changed, { replace: true });
  }

  const text = (name: string) => parameters.get(name) ?? undefined;

  function number(name: string) {
    const value = Number(text(name));
    return Number.isFinite(value) ? value : undefined;
  }

  return { text, number, change };
}
