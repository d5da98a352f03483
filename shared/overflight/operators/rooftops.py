"""The grouping of BUDDS as one operator, since each of its steps takes several inputs."""

import numpy as np
import shapely
from affine import Affine

from overflight.imagery.ground import centres, moved
from overflight.labels.truth import counted
from overflight.operators.contract import Arrays, Context, Course, operator
from overflight.operators.tokens import Colour, Parallelograms
from overflight.roofs.grouping import group
from overflight.roofs.offer import Offer, coarse_mask, coarsened
from overflight.roofs.part_labels import by_level, heeding
from overflight.roofs.settings import Settings


def _fit_filters(course: Course) -> Arrays:
    from overflight.roofs.fitting import PartLabels, fit_filters  # it needs scikit-learn, which detection is spared

    examples, scale = [], 1
    for lesson in course.lessons if course.parts_objects else ():  # a mask has no outline between roofs that touch
        patch, truth, known = lesson.patch, lesson.truth, np.zeros_like(lesson.truth.known)
        known[lesson.core.slices] = truth.known[lesson.core.slices]
        pixels, valid, scale = coarsened(patch.pixels, patch.valid, course.resolution_m)
        # The halo may hold labels that are held out.
        outlines = truth.shapes[shapely.area(truth.shapes) > 0]
        outlines = outlines[counted(centres(outlines), lesson.core, known)]
        coarse = shapely.simplify(moved(outlines, Affine.scale(1 / scale)), 0.5)
        examples.append((pixels, valid, coarse_mask(known, scale), coarse, patch.angles))
    labels = {level: PartLabels(*said) for level, said in by_level(course.parts).items()}
    # A few labels would be lost among the thousands of cases that outlines give, so they also have the last word.
    return heeding(fit_filters(examples, course.resolution_m * scale, labels=labels), course.parts)


@operator(
    cost=600,
    halo_m=Settings().reach_m,
    fit=_fit_filters,
    needs_shadows=True,
    needs_parts=True,
    only_first=True,
    learned=(0, 1),
)
def group_roofs(image: Colour, context: Context, learned: float) -> Parallelograms:
    """Group edges into lines, junctions, Us and parallelograms, with handcrafted or learned filters."""
    pixels, valid, scale = coarsened(image.pixels, context.valid, context.resolution_m)
    filters = context.fitted["group_roofs"] if learned else None
    grouping = group(pixels, valid, context.resolution_m * scale, context.angles, filters=filters)
    return Parallelograms(Offer(grouping, pixels, valid, scale, context.valid))
