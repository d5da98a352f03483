// The API for pages that must stay open through an expired login, and go on after a new one in another tab.

import createClient from "openapi-fetch";
import { ApiError, csrfToken } from "../api/client";
import type { paths } from "../api/schema";

const PATIENCE_MS = 30_000; // a connection can also go silent

let token = csrfToken;

const reach = (request: Request | string) =>
  fetch(request, { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
    throw new ApiError(0, "The server cannot be reached. Check your connection.");
  });

async function attempt(request: Request) {
  request.headers.set("X-CSRFToken", token);
  const response = await reach(request);
  if (response.ok) return response;
  const { message } = await response.json().catch(() => ({})); // a proxy's refusal is not JSON
  throw new ApiError(response.status, message ?? `The server answered with error ${response.status}.`);
}

export const isStale = (error: unknown) =>
  error instanceof ApiError && error.status === 400 && error.message.includes("CSRF");

async function withFreshToken(request: Request) {
  try {
    return await attempt(request.clone());
  } catch (error) {
    if (!isStale(error)) throw error;
    const shell = new DOMParser().parseFromString(await (await reach("/")).text(), "text/html");
    token = shell.querySelector<HTMLMetaElement>("meta[name=csrf-token]")?.content ?? token;
    return attempt(request);
  }
}

export const fetchSteadily = (url: string) => attempt(new Request(url));

export const steady = createClient<paths>({ fetch: withFreshToken });
