import { Field } from "../ui/fields";
import type { Entries } from "../ui/Form";

/** What a user may say of images, where their files say nothing or say it wrongly. */
export const readingOf = ({ text, number }: Entries) => ({
  resolution_m: number("resolution_m"),
  bands: text("bands") || undefined,
  nodata: text("nodata") || undefined,
  crs: text("crs") || undefined,
});

export type Reading = ReturnType<typeof readingOf>;

export const ReadingFields = ({ given, isOpen }: { given?: Reading; isOpen?: boolean }) => (
  <details open={isOpen}>
    <summary>How to read the images</summary>
    <div class="form">
      <Field
        name="bands"
        label="Bands"
        hint="Counted from 1 and with red first, such as 3,2,1. By default all."
        defaultValue={given?.bands}
      />
      <Field
        name="nodata"
        label="No-data value"
        hint="A number, or none. By default the file's own."
        defaultValue={given?.nodata}
      />
      <Field
        name="crs"
        label="CRS"
        hint="Such as EPSG:32633, for images that have a world file but no CRS."
        defaultValue={given?.crs}
      />
    </div>
  </details>
);
