import { useEffect, useMemo, useState } from "preact/hooks";
import { discard, upload } from "../api/uploads";
import { Notice, Progress } from "./status";

/** For a form with files: `sending` uploads them and hands their ids on, and `progress` shows how far it is. */
export function useUploads(projectId: number) {
  const [state, setState] = useState<{ share: number; isCutOff: boolean }>();
  const leaving = useMemo(() => new AbortController(), []);
  useEffect(() => () => leaving.abort(), []);

  async function sending<T>(files: File[], use: (ids: number[]) => Promise<T>) {
    const total = files.reduce((sum, file) => sum + file.size, 0) || 1;
    const ids: number[] = [];
    let done = 0;
    const onProgress = (sent: number, isCutOff: boolean) => setState({ share: (done + sent) / total, isCutOff });
    try {
      for (const file of files) {
        ids.push(await upload(projectId, file, { onProgress, signal: leaving.signal }));
        done += file.size;
      }
      return await use(ids);
    } catch (error) {
      ids.forEach(discard);
      throw error;
    } finally {
      setState(undefined);
    }
  }

  const progress = state && (
    <>
      <Progress share={state.share} label="Upload" />
      {state.isCutOff && <Notice tone="warning">The connection dropped. Trying again.</Notice>}
    </>
  );
  return { sending, progress };
}
