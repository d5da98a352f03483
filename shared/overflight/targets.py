"""What can be mapped. A target is data: which operators, which reward, which shape of output."""

from dataclasses import dataclass
from typing import Literal

from overflight.errors import InputError, LabelError
from overflight.labels.forms import Form

_PARTING = ("components", "part_at_cores", "part_at_outlines", "part_at_peaks")
_BY_COLOUR = ("match_colours", "excess_green", "ndvi", "ndwi", "ramp")  # enough for water or grass, and far cheaper


@dataclass(frozen=True)
class Target:
    name: str
    operators: tuple[str, ...]  # the standard ones
    forms: tuple[Form, ...]  # of labels that can teach it
    outline: Literal["squared", "smooth"]
    is_countable: bool = True  # things, not stuff
    is_round: bool = False
    has_heights: bool = False

    def is_scored_by_pixels(self, form: Form) -> bool:
        """A mask does not say where one object ends and its neighbour begins."""
        return form is Form.MASKS or not self.is_countable

    def refuse_unless_taught_by(self, form: Form) -> None:
        if form not in self.forms:
            raise LabelError(f"The labels are {form}, but {self.name} can only be {' or '.join(self.forms)}.")


TARGETS = {
    target.name: target
    for target in (
        Target(
            "roofs",
            ("network", "group_roofs", "threshold", "opening", *_PARTING, "drop_small"),
            (Form.POLYGONS, Form.MASKS, Form.BOXES),
            "squared",
            has_heights=True,
        ),
        Target("crowns", ("network", "threshold", *_PARTING, "drop_small"), tuple(Form), "smooth", is_round=True),
        Target(
            "cover",
            ("network", *_BY_COLOUR, "threshold", "opening", "closing", "components", "drop_small"),
            (Form.POLYGONS, Form.MASKS),
            "smooth",
            is_countable=False,
        ),
    )
}


def target_named(name: str) -> Target:
    if name not in TARGETS:
        raise InputError(f"There is no target {name!r}. Choose from {', '.join(TARGETS)}.")
    return TARGETS[name]
