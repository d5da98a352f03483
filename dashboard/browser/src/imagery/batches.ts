// Imagery on its way to the server. It lives outside the pages, so that it goes on while the user looks elsewhere.

import { useSyncExternalStore } from "preact/compat";
import { api, at } from "../api/client";
import { refresh } from "../api/queries";
import { discard, upload } from "../api/uploads";
import type { Reading } from "./ReadingFields";

const SIDECAR = /\.([a-z]{2,4}w|wld|prj|xml)$/i;

export interface Sending {
  file: File;
  sent: number;
  uploadId?: number;
  stop: AbortController;
}

let batches: Batch[] = [];
const listeners = new Set<() => void>();

function publish(now = [...batches]) {
  batches = now;
  for (const listener of listeners) listener();
}

/** Files that were dropped together. The server takes all of them or none. */
export class Batch {
  readonly key = Math.random();
  files: Sending[] = [];
  state: "sending" | "cut off" | "checking" | "refused" = "sending";
  error?: Error;

  constructor(
    readonly projectId: number,
    public reading: Reading,
  ) {}

  async run(reading = this.reading) {
    this.reading = reading;
    try {
      for (let next; (next = this.files.find((each) => !each.uploadId));) await this.send(next);
      if (this.files.length) await this.add();
      publish(batches.filter((batch) => batch !== this));
    } catch (error) {
      this.error = error as Error;
      this.become("refused");
    }
  }

  remove(sending: Sending) {
    sending.stop.abort();
    if (sending.uploadId) void discard(sending.uploadId);
    this.files = this.files.filter((each) => each !== sending);
    if (this.state === "refused") void this.run();
    publish();
  }

  private become(state: Batch["state"]) {
    this.state = state;
    publish();
  }

  private async send(sending: Sending) {
    const { signal } = sending.stop;
    const onProgress = (sent: number, isCutOff: boolean) => {
      sending.sent = sent;
      this.become(isCutOff ? "cut off" : "sending");
    };
    onProgress(0, false);
    try {
      sending.uploadId = await upload(this.projectId, sending.file, { onProgress, signal });
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  private async add() {
    this.become("checking");
    const body = { upload_ids: this.files.map((each) => each.uploadId!), ...this.reading };
    await api.POST("/api/v1/projects/{project_id}/images", { ...at({ project_id: this.projectId }), body });
    await refresh();
  }
}

/** Sidecars that come alone join the files that were last refused, which then need not be sent again. */
export function addFiles(projectId: number, files: File[], reading: Reading) {
  const refused = batches.findLast((batch) => batch.projectId === projectId && batch.state === "refused");
  const batch = (files.every((file) => SIDECAR.test(file.name)) && refused) || new Batch(projectId, reading);
  batch.files.push(...files.map((file) => ({ file, sent: 0, stop: new AbortController() })));
  publish([...new Set([...batches, batch])]);
  void batch.run();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export const useBatches = (projectId: number) =>
  useSyncExternalStore(subscribe, () => batches).filter((batch) => batch.projectId === projectId && batch.files.length);

addEventListener("beforeunload", (event) => {
  if (batches.some((batch) => batch.state !== "refused")) event.preventDefault();
});
