"""A few chosen paths: running them together, what they cost, and how far they look."""

from collections.abc import Iterable

from overflight.imagery.pixels import Patch
from overflight.operators.contract import Context, Recipe
from overflight.operators.library import LIBRARY
from overflight.operators.parting import components
from overflight.operators.submit import SUBMIT
from overflight.operators.tokens import Colour, Hypothesis, Labeling, Mask, Parallelograms, Token


class Tokens:
    """What paths make of one window. A prefix runs when it is first asked for, and never again."""

    def __init__(self, patch: Patch, context: Context) -> None:
        self.image = Colour(patch.pixels)
        self.context = context
        self._made: dict[Recipe, Token] = {(): self.image}

    def after(self, prefix: Recipe) -> Token:
        if prefix not in self._made:
            step = prefix[-1]
            self._made[prefix] = LIBRARY[step.operator].run(self.after(prefix[:-1]), self.context, step)
        return self._made[prefix]

    def hypothesis(self, recipe: Recipe) -> Hypothesis:
        """What a path submits."""
        token = self.after(recipe[:-1])
        assert isinstance(token, Hypothesis)
        return token

    def labeling(self, recipe: Recipe) -> Labeling:
        token = self.after(recipe)
        assert isinstance(token, Labeling)
        return token

    def offered(self, recipe: Recipe) -> Labeling | Parallelograms:
        """All the candidates that a path can give a judge."""
        token = self.hypothesis(recipe)
        return token if isinstance(token, Parallelograms) else self.labeling(recipe)


def prefixes(recipes: Iterable[Recipe]) -> list[Recipe]:
    """Each once, in order of appearance. The last step of each is an edge of the tree that the paths form."""
    return list(dict.fromkeys(recipe[: end + 1] for recipe in recipes for end in range(len(recipe))))


def last_cost(prefix: Recipe) -> float:
    """Of its last step. Submitting a mask costs what telling its objects apart does."""
    submits_mask = prefix[-1] == SUBMIT and LIBRARY[prefix[-2].operator].gives is Mask
    return (components if submits_mask else LIBRARY[prefix[-1].operator]).cost


def cost(recipes: Iterable[Recipe]) -> float:
    """Nominal milliseconds a megapixel for running these paths together."""
    return sum(sorted(map(last_cost, prefixes(recipes))))


def reach_px(recipes: Iterable[Recipe], resolution_m: float) -> int:
    """How far from a pixel these paths look."""
    return max(sum(LIBRARY[step.operator].reach_px(step, resolution_m) for step in recipe) for recipe in recipes)
