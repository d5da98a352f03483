"""Files of records that are written by appending and mapped for reading, so neither costs memory."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

SPAN = ("span", "<i8", (2,))  # a record's field for where its bytes start and end in another file


def append(path: Path, records: NDArray[Any]) -> None:
    with path.open("ab") as file:
        file.write(records.tobytes())


def append_blobs(path: Path, blobs: Sequence[bytes] | NDArray[Any]) -> NDArray[np.int64]:
    """Returns the span of each."""
    with path.open("ab") as file:
        ends = np.cumsum([file.tell(), *map(len, blobs)])
        file.writelines(blobs)
    return np.column_stack([ends[:-1], ends[1:]])


def mapped(path: Path, dtype: DTypeLike = np.uint8) -> NDArray[Any]:
    """A table to which nothing was added has no file."""
    return np.asarray(np.memmap(path, dtype, "r")) if path.exists() and path.stat().st_size else np.empty(0, dtype)


def blobs(content: NDArray[np.uint8], spans: NDArray[np.int64]) -> NDArray[Any]:
    view = content.data
    return np.array([view[start:end].tobytes() for start, end in spans.tolist()], object)
