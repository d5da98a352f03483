import { CloudUpload } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { Button } from "./Button";

interface Props {
  title: string;
  onFiles: (files: File[]) => void;
  children: ComponentChildren;
}

export function Dropzone({ title, onFiles, children }: Props) {
  const input = useRef<HTMLInputElement>(null);
  const [isOver, setOver] = useState(false);

  function hover(event: DragEvent) {
    event.preventDefault();
    setOver(true);
  }

  function drop(event: DragEvent) {
    event.preventDefault();
    setOver(false);
    onFiles([...(event.dataTransfer?.files ?? [])]);
  }

  function choose() {
    onFiles([...input.current!.files!]);
    input.current!.value = ""; // so that the same file can be chosen again
  }

  return (
    <div
      class={isOver ? "dropzone over" : "dropzone"}
      onDragOver={hover}
      onDragLeave={() => setOver(false)}
      onDrop={drop}
    >
      <span class="emblem">
        <CloudUpload />
      </span>
      <h2>{title}</h2>
      <p class="muted">{children}</p>
      <Button onClick={() => input.current!.click()}>Choose files</Button>
      <input ref={input} type="file" multiple hidden aria-label={title} onChange={choose} />
    </div>
  );
}
