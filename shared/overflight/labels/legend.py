"""What the values of a set of masks mean. It is decided once, from all of them, since one may show only background."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.errors import LabelError
from overflight.labels.classes import asked_for
from overflight.labels.reading import ALL
from overflight.labels.remarks import Remarks, some

# A pixel's key is its value, or its grey, or one of these.
COLOUR = 2**28  # plus 0xRRGGBB
TRANSPARENT = -(2**28)
Keys = NDArray[Any]

NO, YES, UNKNOWN = 0, 1, 255  # in a decided mask
_VOID, _HIGHEST_ID = 255, 64  # beside small class ids, 255 is the usual value for "ignore"
_MOST_VALUES = 2**17
_BRIGHTNESS, _BRIGHTNESS_WEIGHT = np.array([0.299, 0.587, 0.114]), 8  # JPEG keeps it sharper than hue
_RIPPLE, _REACH = 12, 40  # how far lossy compression moves a colour: within a patch, and near its edge


def keys_of(rgb: NDArray[np.uint8]) -> Keys:
    """From shape (3, ...)."""
    is_grey = (rgb[0] == rgb[1]) & (rgb[0] == rgb[2])
    if is_grey.all():
        return np.asarray(rgb[0])
    red, green, blue = rgb.astype(np.int32)
    return np.asarray(np.where(is_grey, red, COLOUR + (red << 16) + (green << 8) + blue))


def _rgb_of(keys: Any) -> NDArray[np.int32]:
    keys = np.asarray(keys, np.int32).clip(0)
    packed = np.where(keys >= COLOUR, keys, (keys & 255) * 0x010101)
    return np.stack([packed >> 16 & 255, packed >> 8 & 255, packed & 255])


def _name(key: float) -> str:
    return f"#{int(key) - COLOUR:06x}" if COLOUR <= key < COLOUR + 2**24 else f"{key:.10g}"


def counted(keys: Keys) -> Counter[float]:
    values, counts = np.unique(keys[keys != 0], return_counts=True)
    return +Counter(dict(zip(values.tolist(), counts.tolist(), strict=True)) | {0: int(keys.size - counts.sum())})


def in_patches(keys: Keys, is_lossy: bool) -> NDArray[np.bool_]:
    """The pixels that are like all their neighbours, and so are no blend of two classes."""
    square = np.ones((3, 3), np.uint8)
    steps = [cv2.morphologyEx(band, cv2.MORPH_GRADIENT, square) for band in _rgb_of(keys).astype(np.uint8)]
    return np.asarray(np.max(steps, axis=0) <= _RIPPLE * is_lossy)


class Census(NamedTuple):
    """Of one mask."""

    path: Path
    pixels: Counter[float]  # by key. If it is soft, only those in patches
    is_soft: bool  # lossy, or with blended edges
    palette: tuple[int, ...] = ()  # the key of each index
    nodata: float | None = None  # if any pixel has it


def refuse_photo(path: Path, values: int = _MOST_VALUES + 1) -> None:
    if values > _MOST_VALUES:
        raise LabelError(f"{path} looks like a photo, or like probabilities. A mask has one value for each class.")


@dataclass(frozen=True)
class Legend:
    classes: tuple[float, ...]  # every key that means something, background and all
    yes: tuple[float, ...]
    unknown: tuple[float, ...]
    indexes: tuple[int, ...]  # of a palette, that are yes too
    missing: int  # what a pixel with no data becomes

    def decided(self, keys: Keys, census: Census) -> NDArray[np.uint8]:
        if census.is_soft:
            keys = np.where(keys == np.int32(TRANSPARENT), keys, self._nearest(keys))
        yes = [*self.yes, *(census.palette[index] for index in self.indexes if index < len(census.palette))]
        decided = np.isin(keys, yes).astype(np.uint8)
        decided[np.isin(keys, self.unknown)] = UNKNOWN
        return decided

    def _nearest(self, keys: Keys) -> Keys:
        seen, places = np.unique(keys, return_inverse=True)
        classes = np.array([key for key in self.classes if key != TRANSPARENT])
        colours, nearest, least = _rgb_of(seen), np.zeros(len(seen), np.intp), np.full(len(seen), np.inf)
        for number, colour in enumerate(_rgb_of(classes).T):
            apart = colours - colour[:, None]
            distance = (apart**2).sum(axis=0) + _BRIGHTNESS_WEIGHT * (_BRIGHTNESS @ apart) ** 2
            nearest[distance < least], least = number, np.minimum(distance, least)
        return np.asarray(classes[nearest][places].reshape(keys.shape))


def legend_of(masks: Sequence[Census], classes: Sequence[str], remarks: Remarks) -> Legend:
    name = f"{masks[0].path}" + (" and the masks beside it" if len(masks) > 1 else "")
    pixels: Counter[float] = Counter()
    blurred: Counter[float] = Counter()
    for mask in masks:
        (blurred if mask.is_soft else pixels).update(mask.pixels)
        refuse_photo(mask.path, len(pixels))
    if blurred:
        pixels.update(_peaks(blurred, list(pixels), next(mask.path for mask in masks if mask.is_soft)))
    # Where nothing is black, the background is what is transparent, or comes first in the palette.
    is_bare = 0 not in pixels and TRANSPARENT not in pixels
    background = {0, TRANSPARENT, *(mask.palette[0] for mask in masks if mask.palette and is_bare)}
    things = [key for key, _ in pixels.most_common() if key not in background]
    unknown = [TRANSPARENT] if TRANSPARENT in pixels and 0 in pixels else []
    indexes = {key: index for mask in masks for index, key in reversed(list(enumerate(mask.palette)))}
    listed = some(
        _name(key) + (f" (index {indexes[int(key)]})" if indexes.get(int(key), key) != key else "") for key in things
    )
    asked = [value for _, value in asked_for(classes)]
    nodata = sorted({_name(mask.nodata) for mask in masks if mask.nodata is not None})
    if not asked and nodata and list(pixels) == [0]:
        raise LabelError(
            f"There is only 0 and the no-data value {nodata[0]} in {name}. "
            f"Say which marks the target, with --class {nodata[0]} or --class 0."
        )
    missing = YES if set(asked) & set(nodata) else UNKNOWN
    if not asked and len(things) > 1:
        raise LabelError(
            f"There are several classes in {name}: {listed}. Choose with --class VALUE, or take them together with "
            f"--class {ALL}." + (" Or is that a photo?" if len(things) > 32 else "")
        )
    has_void = _VOID in things and len(things) > 1 and all(key == _VOID or 0 < key <= _HIGHEST_ID for key in things)
    if not asked or ALL in asked:
        yes, by_index = [key for key in things if not (has_void and key == _VOID)], []
    else:
        by_index = [int(value) for value in asked if value.isdecimal() and indexes]
        yes = list(
            _keys_asked(asked, list(pixels), _REACH * bool(blurred), are_indexes=all(mask.palette for mask in masks))
        )
    by_palette = {mask.palette[index] for mask in masks for index in by_index if index < len(mask.palette)}
    if asked and ALL not in asked and not (yes or by_palette & set(pixels) or missing == YES):
        raise LabelError(
            f"No pixel in {name} is of the class {some(asked)}. Besides the background, there are: {listed}."
        )
    if has_void and _VOID not in yes:
        unknown.append(_VOID)
    names = ["transparent" if key == TRANSPARENT else _name(key) for key in unknown] + nodata * (missing == UNKNOWN)
    # A GIS that turns polygons into a raster gives all other ground no data.
    if is_background := bool(pixels) and missing == UNKNOWN and set(pixels) <= {*yes, *by_palette, *unknown}:
        unknown, missing = [], NO
    if names:
        meaning = "background, since they have no other" if is_background else "unknown"
        remarks.add(f"Took ground that is {' or '.join(dict.fromkeys(names))} in the masks as {meaning}.")
    return Legend(tuple(pixels), tuple(yes), tuple(unknown), tuple(by_index), missing)


def _keys_asked(asked: list[str], keys: list[float], reach: int, are_indexes: bool) -> Iterator[float]:
    for value in asked:
        if found := re.fullmatch(r"#([0-9a-f]{6})", value):
            wanted = float(keys_of(np.frombuffer(bytes.fromhex(found[1]), np.uint8)[:, None])[0])
        elif re.fullmatch(r"-?\d{1,10}(\.\d+)?", value) and not are_indexes:
            wanted = float(value)
        else:
            continue
        if wanted in keys:
            yield wanted
        elif reach:
            yield from (key for key in keys if key > 0 and np.abs(_rgb_of(key) - _rgb_of(wanted)).max() <= reach)


def _peaks(blurred: Counter[float], exact: list[float], path: Path) -> Counter[float]:
    """The colours that were meant: each is the commonest that is not near an earlier one."""
    keys, counts = (np.array(each) for each in zip(*blurred.most_common(), strict=True))
    colours, is_left, on_peaks = _rgb_of(keys), keys != TRANSPARENT, blurred[TRANSPARENT]
    peaks = +Counter({TRANSPARENT: on_peaks})
    plain = [0, 255, *(key for key in exact[:256] if key > _REACH)]
    for _ in range(32):
        if not is_left.any():
            break
        away = np.abs(colours - colours[:, is_left.argmax(), None]).max(axis=0)
        near_plain = np.abs(_rgb_of(plain) - colours[:, is_left.argmax(), None]).max(axis=0) <= _RIPPLE
        key = plain[near_plain.argmax()] if near_plain.any() else keys[is_left.argmax()].item()
        peaks[key] += int(counts[is_left & (away <= _REACH)].sum())
        on_peaks += int(counts[is_left & (away <= _RIPPLE)].sum())
        is_left &= away > _REACH
    if on_peaks < 0.8 * counts.sum():
        refuse_photo(path)
    if list(peaks) == [0] and len(keys) > 1:
        raise LabelError(f"{path} is all but black. Lossy compression loses values such as 1 or 2: save it as a PNG.")
    least = sorted(peaks.values())[-2:][0] / 200  # of the second, since the background may be nearly all
    return Counter({key: count for key, count in peaks.items() if count >= least})
