"""The report of what was clipped, mended, dropped or assumed while labels were read."""

from collections import Counter
from collections.abc import Iterable
from enum import Enum

from overflight.labels.batches import printable

_NAMED = 8


class Event(Enum):
    OTHER_CLASS = "Dropped {:,} shape(s) of other classes"
    EMPTY = "Dropped {:,} shape(s) that were missing or enclosed no ground"
    LINE = "Dropped {:,} line(s), which enclose no ground"
    DUPLICATE = "Dropped {:,} duplicate(s)"
    OUTSIDE = "Dropped {:,} shape(s) that lie on no image"
    CLIPPED = "Clipped {:,} shape(s) at an image's edge"
    MENDED = "Mended {:,} shape(s) that crossed themselves"
    CLOSED = "Took {:,} closed line(s) as outlines"
    SPLIT = "Split {:,} shape(s) into their parts"
    BOX = "Took {:,} box(es) as outlines, like the shapes around them"
    OUTLINE = "Took {:,} outline(s) as boxes, like the shapes around them"
    SAME_PIXEL = "Kept {:,} point(s) that share their pixel with another"
    CROWD = "Took the ground of {:,} crowd(s) as unknown"
    UNMATCHED = "Skipped the labels of {:,} image(s) that were not given"
    IN_DEGREES = "Took {:,} shape(s) that have no CRS as longitude and latitude in WGS84"
    ON_MAP = "Took {:,} shape(s) that have no CRS as being in the imagery's"
    SOFT = "Sharpened {:,} mask(s) with lossy or soft edges"


class Remarks:
    def __init__(self) -> None:
        self._counts: Counter[Event] = Counter()
        self._first: dict[Event, str] = {}
        self._others: dict[str, None] = {}

    def count(self, event: Event, number: int, name: str) -> None:
        """`name` is of the file."""
        if number:
            self._counts[event] += int(number)
            if self._first.setdefault(event, name).removesuffix(" and others") != name:
                self._first[event] = self._first[event].removesuffix(" and others") + " and others"

    def add(self, sentence: str) -> None:
        self._others[sentence] = None

    @property
    def sentences(self) -> tuple[str, ...]:
        counted = (event for event in Event if event in self._counts)
        return (
            *(f"{each.value.format(self._counts[each])}, in {self._first[each]}." for each in counted),
            *self._others,
        )


def some(names: Iterable[object]) -> str:
    """For a message of one line, whatever a file holds."""
    listed = list(names)
    shown = (printable(str(name)[:40]) for name in listed[:_NAMED])
    return (", ".join(shown) or "none") + (f" and {len(listed) - _NAMED:,} more" if len(listed) > _NAMED else "")
