import { FileImage, RotateCw, X } from "lucide-preact";
import { ApiError } from "../api/client";
import { Button } from "../ui/Button";
import { Form } from "../ui/Form";
import { bytes, plural } from "../ui/format";
import { Card } from "../ui/Page";
import { Notice, Progress } from "../ui/status";
import type { Batch } from "./batches";
import { ReadingFields, readingOf } from "./ReadingFields";
import { ResolutionField } from "./ResolutionField";

const TITLES = { sending: "Uploading", "cut off": "Uploading", checking: "Checking", refused: "Could not add" };

export function BatchCard({ batch }: { batch: Batch }) {
  const { files, state, error } = batch;
  const isRefused = state === "refused";
  const faults = isRefused && error instanceof ApiError ? Object.keys(error.detail) : [];
  const needsResolution = faults.includes("resolution_m");
  const needsSaying = faults.some((field) => field in batch.reading);
  const again = isRefused && !needsSaying && (
    <Button icon={RotateCw} onClick={() => batch.run()}>
      Try again
    </Button>
  );
  return (
    <Card title={`${TITLES[state]} ${plural(files.length, "file")}`} actions={again} flush>
      {(isRefused || state === "cut off") && (
        <div class="card-body stack">
          {isRefused ? (
            <Notice tone="danger">{error?.message}</Notice>
          ) : (
            <Notice tone="warning">The connection dropped. The upload goes on as soon as it is back.</Notice>
          )}
          {needsSaying && (
            <Form
              submit={needsResolution ? "Add with this resolution" : "Add"}
              onSubmit={(typed) => batch.run(readingOf(typed))}
            >
              {needsResolution && <ResolutionField />}
              <ReadingFields given={batch.reading} isOpen={!needsResolution} />
            </Form>
          )}
        </div>
      )}
      <ul class="lines">
        {files.map((sending) => {
          const { name, size } = sending.file;
          return (
            <li key={sending}>
              <FileImage class="muted" />
              <div class="grow stack close">
                <div class="row tight">
                  <span class="grow clip">{name}</span>
                  <span class="muted small">
                    {sending.sent < size && `${bytes(sending.sent)} of `}
                    {bytes(size)}
                  </span>
                </div>
                {!isRefused && <Progress share={sending.sent / (size || 1)} label={`Upload of ${name}`} />}
              </div>
              <Button
                kind="quiet"
                icon={X}
                label={`Leave out ${name}`}
                disabled={state === "checking"}
                onClick={() => batch.remove(sending)}
              />
            </li>
          );
        })}
      </ul>
    </Card>
  );
}
