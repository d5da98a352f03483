import { Image, type LucideIcon } from "lucide-preact";
import { useState } from "preact/hooks";
import { imageUrl } from "../app/links";

/** An image's picture, or an icon where there is none. */
export function Thumbnail({ imageId, icon: Icon = Image }: { imageId: number | null; icon?: LucideIcon }) {
  const [broken, setBroken] = useState<number>();
  if (imageId === null || imageId === broken)
    return (
      <span class="thumbnail">
        <Icon />
      </span>
    );
  return (
    <img
      class="thumbnail"
      loading="lazy"
      alt=""
      src={`${imageUrl(imageId)}/thumbnail`}
      onError={() => setBroken(imageId)}
    />
  );
}
