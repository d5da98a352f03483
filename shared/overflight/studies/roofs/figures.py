"""What the reports on roofs share: their opening, means with intervals, ROC curves and pictures of candidates."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from overflight.evaluation.overlay import COLOURS, Picture, in_colour
from overflight.evaluation.roc import FALSE_POSITIVE_RATES
from overflight.imagery.pixels import read
from overflight.imagery.tiles import Window
from overflight.plans.plan import Json
from overflight.reports.page import Line, Page
from overflight.roofs.plane import Floats
from overflight.roofs.truth import MATCH_IOU
from overflight.studies.intervals import margin, with_margin
from overflight.studies.roofs.sources import Options
from overflight.studies.roofs.table import Table
from overflight.studies.roofs.tiles import grid_of

STRIP = 6  # pictures
ROC_AXES = ("False positive rate", "True positive rate")
BY_LABEL = "Candidates that are labelled roofs are cyan, and the others pink."
_PICTURE_PX, _LEAST_VIEW_PX = 192, 56


def opening(title: str, options: Options, table: Table) -> Page:
    page = Page(f"{title} on {options.place}")
    page.text(
        f"The grouping, with its handcrafted filters, proposed {len(table.is_roof):,} parallelograms in "
        f"{len(table.images)} images. Their labels come from {options.labels}, and no person looked at them: "
        f"the {table.is_roof.sum():,} that match a building at IoU {MATCH_IOU} are roofs. Each ± and each band or bar "
        "on a chart is a 95% interval."
    )
    return page


def mean_text(samples: ArrayLike) -> str:
    values = np.asarray(samples)
    return "n/a" if not len(values) else with_margin(values) if len(values) > 1 else f"{values[0]:.3f}"


def mean_json(samples: Floats) -> Json:
    """Along the first axis."""
    return {"mean": samples.mean(axis=0).tolist(), "margin": margin(samples).tolist() if len(samples) > 1 else None}


def mean_line(x: Sequence[float], samples: Floats, is_dashed: bool = False) -> Line:
    return Line(x, samples.mean(axis=0).round(4).tolist(), margin(samples).round(4).tolist(), is_dashed)


def roc_line(curves: Floats, is_dashed: bool = False) -> Line:
    return mean_line(FALSE_POSITIVE_RATES.tolist(), curves, is_dashed)


def picture(table: Table, row: int, colour: tuple[int, int, int]) -> Picture:
    corners, grid = table.corners[row], grid_of(table.images[table.image[row]].raster)
    side = min(max(round(1.7 * np.ptp(corners, axis=0).max()), _LEAST_VIEW_PX), *grid.shape)
    left, top = np.clip(corners.mean(axis=0) - side / 2, 0, np.subtract(grid.shape[::-1], side)).astype(int).tolist()
    pixels = in_colour(read(grid, Window(top, left, top + side, left + side)).pixels)
    shown = cv2.resize(pixels, (_PICTURE_PX, _PICTURE_PX), interpolation=cv2.INTER_CUBIC)
    outline = np.rint((corners - (left, top)) * _PICTURE_PX / side).astype(np.int32)
    return np.asarray(cv2.polylines(shown, [outline], True, colour, 2, cv2.LINE_AA), np.uint8)


def strip(page: Page, table: Table, rows: Iterable[int], captions: Iterable[str]) -> None:
    colours = COLOURS["false alarm"], COLOURS["hit"]
    page.strip(
        (picture(table, row, colours[int(table.is_roof[row])]), f"{caption}\n{table.images[table.image[row]].name}")
        for row, caption in zip(rows, captions, strict=True)
    )


def apart(table: Table, rows: Iterable[int]) -> list[int]:
    """The first few that show different ground."""
    chosen: list[int] = []
    middles, images = table.corners.mean(axis=1), table.image
    for row in rows:
        if all(images[row] != images[n] or np.abs(middles[row] - middles[n]).max() > _LEAST_VIEW_PX for n in chosen):
            chosen.append(row)
        if len(chosen) == STRIP:
            break
    return chosen
