// Numbers, sizes and times as people read them.

type Maybe = number | null | undefined;

const NONE = "–";

export const count = (value: number) => Math.round(value).toLocaleString("en");

export const plural = (value: number, one: string, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;

export const decimal = (value: Maybe, digits = 2) => (value == null ? NONE : value.toFixed(digits));

/** Three significant digits, but never fewer than the whole part has. */
export function brief(value: Maybe) {
  if (value == null) return NONE;
  return Math.abs(value) >= 100 ? count(value) : value.toLocaleString("en", { maximumSignificantDigits: 3 });
}

export const percent = (share: Maybe) => (share == null ? NONE : `${Math.floor(share * 100)}%`);

export function area(m2: number) {
  if (m2 >= 1e6) return `${brief(m2 / 1e6)} km²`;
  return m2 >= 1e4 ? `${brief(m2 / 1e4)} ha` : `${brief(m2)} m²`;
}

export const length = (m: number) =>
  m >= 1000 ? `${brief(m / 1000)} km` : m < 1 ? `${brief(m * 100)} cm` : `${brief(m)} m`;

export function bytes(size: number) {
  const power = Math.min(Math.floor(Math.log10(Math.max(size, 1)) / 3), 4);
  return `${brief(size / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function duration(seconds: Maybe) {
  if (seconds == null) return NONE;
  const whole = Math.max(Math.round(seconds), 1);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

export function ago(moment: Date) {
  const minutes = Math.floor((Date.now() - moment.getTime()) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return moment.toLocaleDateString("en-GB", { dateStyle: "medium" });
}

/** A name from the code, such as `part_at_peaks`, as words. */
export const words = (name: string) => name.charAt(0).toUpperCase() + name.slice(1).replace(/[_-]/g, " ");
