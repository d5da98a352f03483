import createClient from "openapi-fetch";
import type { paths } from "./schema";

/** A refusal by the server, or with the status 0, a connection that failed. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly detail: Record<string, string> = {},
  ) {
    super(message);
  }
}

/** Whether the same request may work in a moment. */
export const isPassing = (error: unknown) => error instanceof ApiError && [0, 502, 503, 504].includes(error.status);

export const csrfToken = document.querySelector<HTMLMetaElement>("meta[name=csrf-token]")!.content;

/** Like `fetch`, but it throws an `ApiError` for all but a success. */
export async function send(request: Request) {
  request.headers.set("X-CSRFToken", csrfToken);
  const response = await fetch(request).catch((cause) => {
    throw request.signal.aborted ? cause : new ApiError(0, "The server cannot be reached. Check your connection.");
  });
  if (response.ok) return response;
  if (response.status === 401)
    location.assign(`/login?next=${encodeURIComponent(location.pathname + location.search)}`);
  const body = await response.json().catch(() => ({})); // a proxy's refusal is not JSON
  throw new ApiError(
    response.status,
    body.message ?? `The server answered with error ${response.status}.`,
    body.detail,
  );
}

export const api = createClient<paths>({ fetch: send });

/** The body of an answer. It is there, since `send` throws otherwise. */
export const body = async <T>(answer: Promise<{ data?: T }>) => (await answer).data as T;

/** The options of a request for the thing with these ids. */
export const at = <T>(path: T) => ({ params: { path } });

/** All the items of a list, for a picker. */
export async function everything<T>(
  get: (query: { page: number; per_page: number }) => Promise<{ data?: { items: T[]; total: number } }>,
) {
  const all: T[] = [];
  for (let page = 1; ; page++) {
    const { items, total } = await body(get({ page, per_page: 500 }));
    all.push(...items);
    if (!items.length || all.length >= total) return all;
  }
}
