"""The operator graph: which paths there are, what they cost, and running many of them at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from overflight.operators.library import LIBRARY
from overflight.operators.operator import Context, Recipe, Step
from overflight.operators.tokens import Colour, Labeling, Token


def paths(operators: Iterable[str], size_m: float, depth: int) -> list[Recipe]:
    """Every path of at most `depth` steps from an image to a labeling, depth first, with no operator twice."""
    steps = [step for name in operators for step in LIBRARY[name].steps(size_m)]

    def continued(path: Recipe, token: type) -> Iterator[Recipe]:
        if token is Labeling:
            yield path
        for step in steps if len(path) < depth else []:
            operator = LIBRARY[step.operator]
            if operator.takes is token and all(step.operator != earlier.operator for earlier in path):
                yield from continued((*path, step), operator.gives)

    return list(continued((), Colour))


def run(recipes: Sequence[Recipe], image: Token, context: Context) -> Iterator[tuple[int, Labeling]]:
    """Each path's number and hypothesis. A shared prefix runs once, and only the current branch is in memory."""

    def descend(numbers: Iterable[int], depth: int, token: Token) -> Iterator[tuple[int, Labeling]]:
        branches: dict[Step, list[int]] = defaultdict(list)
        for number in numbers:
            if len(recipes[number]) > depth:
                branches[recipes[number][depth]].append(number)
            elif isinstance(token, Labeling):
                yield number, token
        for step, following in branches.items():
            yield from descend(
                following, depth + 1, LIBRARY[step.operator].apply(token, context, **dict(step.settings))
            )

    return descend(range(len(recipes)), 0, image)


def cost(recipes: Iterable[Recipe]) -> float:
    """Nominal milliseconds a megapixel for running these paths together."""
    prefixes = {recipe[: end + 1] for recipe in recipes for end in range(len(recipe))}
    return sum(sorted(LIBRARY[prefix[-1].operator].cost for prefix in prefixes))


def reach_px(recipes: Iterable[Recipe], resolution_m: float) -> int:
    """How far from a pixel these paths look."""
    return max(sum(LIBRARY[step.operator].reach_px(step, resolution_m) for step in recipe) for recipe in recipes)
