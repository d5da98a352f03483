"""The model that needs no labels: the grouping of BUDDS, with its handcrafted classifier."""

from functools import cache

from overflight.errors import InputError
from overflight.labels.forms import Form
from overflight.labels.sizes import Sizes
from overflight.learning import judge
from overflight.learning.about import About, Judge, KeptPath, Policy
from overflight.learning.model import Model
from overflight.objects.features import NAMES
from overflight.operators.contract import Step
from overflight.operators.rooftops import group_roofs
from overflight.operators.submit import SUBMIT
from overflight.roofs.settings import WORKING_RESOLUTION_M
from overflight.targets import target_named


@cache
def handcrafted(target: str) -> Model:
    if target_named(target).name != "roofs":
        raise InputError(f"Only roofs can be found with no model. For {target}, give --model; `train` makes one.")
    about = About(
        target="roofs",
        form=Form.POLYGONS,
        bands=0,
        stretch=None,
        resolution_m=WORKING_RESOLUTION_M,
        sizes=Sizes(typical_m=12, large_m=60),
        whole_px=192,
        cell_px=256,
        policy=Policy.STATIC,
        approximator=None,
        paths=(KeptPath(steps=(Step(group_roofs.name, (("learned", 0),)), SUBMIT), reward=0),),
        judge=Judge(kind="logistic", features=NAMES, threshold=0),
    )
    return Model(about, {"judge": judge.trusting_the_map(len(NAMES))})
