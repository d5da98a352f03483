// Edits on their way to the server. Each is stored in the browser first, and stays there until its receipt comes.
//
// Each has an item of its own in localStorage, so tabs cannot overwrite each other. Every tab sends all that it sees,
// oldest first, and the server makes an edit only once for each key.

import { useSyncExternalStore } from "preact/compat";
import { ApiError, body, isPassing } from "../api/client";
import type { components } from "../api/schema";
import type { Me } from "../api/types";
import { isStale, steady } from "./connection";

export type KeyedEdit = components["schemas"]["Changes"]["edits"][number];
type Unkeyed<T> = T extends unknown ? Omit<T, "key"> : never;
export type Edit = Unkeyed<KeyedEdit>;

interface Entry {
  projectId: number;
  order: number;
  edit: KeyedEdit;
}

export interface OutboxState {
  pending: number;
  isOffline: boolean;
  /** The login has ended, or is now somebody else's. */
  needsLogin: boolean;
  /** Why else the server does not take them. They are kept, and tried again. */
  failure?: string;
  /** The browser would not store some, so they last only as long as this tab. */
  isUnstored: boolean;
  refusals: { key: string; message: string }[];
}

const BATCH = 100;
const RETRY_MS = [250, 500, 1000, 2000, 3000];

const entries = new Map<string, Entry>();
/** This tab's edits. It sends them until it has their receipts itself, whatever other tabs do. */
const settlers = new Map<string, (refusal: string | null) => void>();
const unstored = new Set<string>();
const obstacles = new Map<number, ApiError>(); // by project
const listeners = new Set<() => void>();
let state: OutboxState = { pending: 0, isOffline: false, needsLogin: false, isUnstored: false, refusals: [] };
let account: string;
let isSending = false;
let failures = 0;
let timer: number | undefined;

const prefix = () => `overflight.outbox.${account}.`;

/** A browser may forbid storage, or have no room. */
function stored<T>(use: (storage: Storage) => T) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

function readStorage() {
  const names = (stored(Object.keys) ?? []).filter((name) => name.startsWith(prefix()));
  const keys = new Set(names.map((name) => name.slice(prefix().length)));
  for (const key of entries.keys()) if (!keys.has(key) && !settlers.has(key)) entries.delete(key);
  for (const key of keys) {
    const entry = entries.get(key) ?? stored((storage) => JSON.parse(storage.getItem(prefix() + key)!));
    if (entry?.edit) entries.set(key, entry);
  }
}

function publish(refusals = state.refusals) {
  for (const projectId of obstacles.keys()) if (!waiting(projectId).length) obstacles.delete(projectId);
  const errors = [...obstacles.values()];
  state = {
    pending: entries.size,
    isOffline: errors.some(isPassing),
    needsLogin: errors.some((error) => error.status === 401),
    failure: errors.find((error) => !isPassing(error) && error.status !== 401)?.message,
    isUnstored: unstored.size > 0,
    refusals,
  };
  for (const listener of listeners) listener();
}

function settle(key: string, refusal: string | null) {
  stored((storage) => storage.removeItem(prefix() + key));
  entries.delete(key);
  unstored.delete(key);
  settlers.get(key)?.(refusal);
  settlers.delete(key);
  if (refusal) state = { ...state, refusals: [...state.refusals, { key, message: refusal }] };
}

async function post(project_id: number, edits: KeyedEdit[]) {
  try {
    // The cookie is that of whoever logged in last in any tab, so the server is told whose these are.
    const request = { params: { path: { project_id } }, body: { edits, account } };
    const { items } = await body(steady.POST("/api/v1/projects/{project_id}/edits", request));
    for (const { key, refusal } of items) settle(key, refusal);
  } catch (error) {
    const isMalformed = error instanceof ApiError && [400, 413].includes(error.status) && !isStale(error);
    if (!isMalformed) throw error;
    if (edits.length === 1) return settle(edits[0]!.key, error.message);
    for (const edit of edits) await post(project_id, [edit]); // so that a bad one costs only itself
  }
}

async function flush() {
  if (isSending) return;
  isSending = true;
  clearTimeout(timer);
  const failed = new Set<number>();
  for (;;) {
    readStorage();
    const projectId = [...entries.values()].find((entry) => !failed.has(entry.projectId))?.projectId;
    if (projectId === undefined) break;
    try {
      await post(projectId, waiting(projectId).slice(0, BATCH));
      obstacles.delete(projectId);
    } catch (error) {
      failed.add(projectId);
      obstacles.set(projectId, error instanceof ApiError ? error : new ApiError(0, "The answer was cut off."));
    }
    publish();
  }
  isSending = false;
  failures = failed.size ? failures + 1 : 0;
  if (failures) timer = setTimeout(flush, RETRY_MS[failures - 1] ?? RETRY_MS.at(-1));
  publish();
}

/** Takes up what this user left unsent. The app calls it before any page can `send`. */
export function openOutbox(me: Me) {
  if (account) return;
  account = me.account;
  addEventListener("online", flush);
  addEventListener("focus", flush);
  addEventListener("storage", ({ key }) => {
    if (!key?.startsWith(prefix())) return;
    readStorage();
    publish();
    // The other tab sends its own, unless it is closed first.
    if (isSending || failures) return;
    clearTimeout(timer);
    timer = setTimeout(flush, RETRY_MS.at(-1));
  });
  addEventListener("beforeunload", (event) => {
    // Logging in is the way to save them, so nothing stands in its way.
    if (state.isUnstored || (state.pending && !state.needsLogin)) event.preventDefault();
  });
  void flush();
}

/** `saved` gives null once the edit is on the server's disk, or else why the server will never take it. */
export function send(projectId: number, unkeyed: Edit) {
  const key = Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join("-");
  let order = Date.now();
  for (const entry of entries.values()) order = Math.max(order, entry.order + 1);
  const entry = { projectId, order, edit: { ...unkeyed, key } };
  if (!stored((storage) => (storage.setItem(prefix() + key, JSON.stringify(entry)), true))) unstored.add(key);
  entries.set(key, entry);
  const saved = new Promise<string | null>((resolve) => settlers.set(key, resolve));
  publish();
  if (!failures) setTimeout(flush); // after the page has drawn what comes next
  return { key, saved };
}

/** A project's edits that have no receipt yet, from any tab or an earlier visit. Oldest first. */
export const waiting = (projectId: number) =>
  [...entries.values()]
    .filter((entry) => entry.projectId === projectId)
    .sort((one, other) => one.order - other.order)
    .map((entry) => entry.edit);

export const forgetRefusals = () => publish([]);

/** Gives up the edits that the server keeps failing on, such as those of a deleted project. */
export function discardFailing() {
  for (const projectId of obstacles.keys()) for (const { key } of waiting(projectId)) settle(key, "It was discarded.");
  publish([]);
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export const useOutbox = () => useSyncExternalStore(subscribe, () => state);
