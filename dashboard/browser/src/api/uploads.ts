// Sending a file of any size in pieces, through dropped connections.

import { api, at, body, isPassing } from "./client";
import type { Upload } from "./types";

const PIECE_BYTES = 4 * 2 ** 20; // small enough for the bar to move on a slow line
const LONGEST_WAIT_MS = 15_000;

export interface Watcher {
  onProgress: (sent: number, isCutOff: boolean) => void;
  signal?: AbortSignal;
}

export const discard = (upload_id: number) =>
  api.DELETE("/api/v1/uploads/{upload_id}", at({ upload_id })).catch(() => {}); // else the server clears it in time

const sendPiece = ({ id, received, piece_bytes }: Upload, file: File, signal?: AbortSignal) =>
  api.PUT("/api/v1/uploads/{upload_id}", {
    params: { path: { upload_id: id }, query: { offset: received } },
    headers: { "Content-Type": "application/octet-stream" },
    body: file.slice(received, received + Math.min(piece_bytes, PIECE_BYTES)) as never,
    bodySerializer: (piece) => piece,
    signal,
  });

/** Gives the upload's id. It waits for a lost connection until it is aborted. */
export async function upload(project_id: number, file: File, { onProgress, signal }: Watcher) {
  let sent: Upload | undefined;

  async function step() {
    const announced = { ...at({ project_id }), body: { name: file.name, size: file.size }, signal };
    return body(sent ? sendPiece(sent, file, signal) : api.POST("/api/v1/projects/{project_id}/uploads", announced));
  }

  for (let failures = 0; !sent || sent.received < file.size; onProgress(sent?.received ?? 0, failures > 0)) {
    try {
      if (failures) await new Promise((wake) => setTimeout(wake, Math.min(250 * 2 ** failures, LONGEST_WAIT_MS)));
      sent = await step();
      failures = 0;
    } catch (error) {
      // A file that cannot be read fails like a lost connection, but waiting would not help.
      const isReadable = await file
        .slice(0, 1)
        .arrayBuffer()
        .then(
          () => true,
          () => false,
        );
      if (isReadable && isPassing(error)) failures++;
      else {
        if (sent) void discard(sent.id);
        throw isReadable ? error : new Error(`${file.name} cannot be read. It is a folder, or it has changed.`);
      }
    }
  }
  return sent.id;
}
