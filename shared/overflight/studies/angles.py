"""`sun-angle` and `view-angle`: do the policies hold up under a light, or from a side, that they have not seen?"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from overflight.control.graph import Graph
from overflight.control.observations import Observer
from overflight.control.values import rewards
from overflight.learning.about import Approximator, Policy
from overflight.plans import contest, search
from overflight.plans.plan import Json, Plan, Unit
from overflight.plans.trial import Contestant, Fold, Trial, set_up, trial_of
from overflight.reports import pictures
from overflight.reports.page import Line, Page
from overflight.studies import forests
from overflight.studies.forests import CLASSICAL, CROWN_M, FULL, NURSERY, Options, Scores, View
from overflight.studies.intervals import margin, with_margin
from overflight.studies.publishing import report_stage

_STATIC = Contestant(Policy.STATIC)
_LEAST, _PAPERS = (Contestant(Policy.LEAST_COMMITMENT, each) for each in (Approximator.LINEAR, Approximator.SNOW))
_DEFAULTS = [Contestant(policy, Approximator.LINEAR if policy.chooses_by_cell else None) for policy in Policy]
_WITH_SNOW = [Contestant(policy, Approximator.SNOW) for policy in Policy if policy.chooses_by_cell]
_GROUPS = {
    "leave_one_out": "Classical operators, the same forest's other views",
    "other_forest": "Classical operators, one other forest",
    "all_other_forests": "Classical operators, all other forests",
    "full_library": "Full library, the same forest's other views",
    "full_library_other_forest": "Full library, one other forest",
}


@dataclass(frozen=True)
class AngleStudy:
    title: str
    field: str  # of a view
    axis: str
    values: tuple[int, ...]
    pictured: tuple[int, ...]
    in_the_paper: str

    def views(self, options: Options) -> list[View]:
        each = (View(1 + n)._replace(**{self.field: value}) for n in range(options.forests) for value in self.values)
        return [NURSERY, *each]

    def trial(self, options: Options) -> Trial:
        by_forest = [tuple(row) for row in np.arange(1, len(self.views(options))).reshape(options.forests, -1).tolist()]
        classical = partial(Fold, without=tuple(sorted({*FULL} - {*CLASSICAL})), approximators=tuple(Approximator))
        full, folds = partial(Fold, approximators=(Approximator.LINEAR,)), []
        for number, own in enumerate(by_forest):
            for fold, group in ((classical, "leave_one_out"), (full, "full_library")):
                folds += [fold(group=group, learn=tuple(n for n in own if n != one), test=(one,)) for one in own]
            others = tuple(block for forest in by_forest if forest != own for block in forest)
            folds += [
                classical(group="other_forest", learn=by_forest[number - 1], test=own),
                classical(group="all_other_forests", learn=others, test=own),
                full(group="full_library_other_forest", learn=by_forest[number - 1], test=own),
            ]
        return forests.trial_for(options, Graph(FULL, options.depth, CROWN_M), folds, [[0]], {})

    @property
    def plan(self) -> Plan:
        return (*forests.stages(self.views, self.trial), report_stage(self._report))

    def _report(self, unit: Unit) -> tuple[Page, Json, list[str]]:
        options, trial = forests.options_of(unit.spec), trial_of(unit.earlier)
        scores = {group: forests.scores_of(unit.earlier, group) for group in _GROUPS}
        main, shape = scores["leave_one_out"], (options.forests, len(self.values))
        everything = np.array([(forests.lesson(unit, n).truth.ids > 0).mean() for n in trial.tested]).reshape(shape)
        gain = (main.policies[_LEAST] - main.policies[_STATIC]).reshape(shape).mean(axis=1)

        def summed_up(own: Scores) -> Json:
            return own.summary(_DEFAULTS) | ({"snow": own.summary(_WITH_SNOW)} if _PAPERS in own.policies else {})

        summary = {
            **options.model_dump(),
            "sequences": {"classical": Graph(CLASSICAL, options.depth).count, "full_library": trial.graph.count},
            **summed_up(main),
            "iou_of_every_pixel": float(everything.mean()),
            "gain_over_static_by_forest": gain.tolist(),
            f"by_{self.field}": {
                self.field: self.values,
                "optimum": main.optimum.reshape(shape).mean(axis=0).tolist(),
                **{str(each): iou.reshape(shape).mean(axis=0).tolist() for each, iou in main.policies.items()},
            },
            **{group: summed_up(own) for group, own in scores.items() if own is not main},
        }
        headlines = [
            f"The optimum's IoU is {summary['optimum_iou']:.3f}, with the classical operators and one view left out.",
            *(
                f"{name}: IoU {summary['iou'][name]:.3f}, {share:.1%} of the optimum"
                for name, share in summary["share_of_optimum"].items()
            ),
        ]

        page = Page(self.title)
        page.text(
            f"{options.forests} rendered forests are each seen {len(self.values)} times. All "
            f"{summary['sequences']['classical']:,} sequences of up to {options.depth} classical operators run on "
            "every view, and the best of them for that view is its optimum. The policies learn from the forest's "
            "other views. The operators were fitted beforehand to one view of another forest, at noon and from "
            f"straight above. Intervals are 95%, over forests. {self.in_the_paper}"
        )
        page.text(f"{headlines[0]} Least commitment less static is {with_margin(gain, '+.4f')} in IoU.")
        curves = {"optimum": main.optimum} | {each.policy.value: main.policies[each] for each in _DEFAULTS}
        curves |= {"least-commitment with SNoW": main.policies[_PAPERS]}
        page.chart(
            self.axis,
            "IoU",
            {name: self._line(iou.reshape(shape))._replace(margin=None) for name, iou in curves.items()},
        )
        shares = {name: (iou / main.optimum).reshape(shape) for name, iou in curves.items()}
        page.chart(self.axis, "Share of the optimum", {name: self._line(share) for name, share in shares.items()})
        page.text(f"Calling every pixel a tree would score {everything.mean():.3f}.")
        self._tabulate(page, scores)
        self._diagnose(page, scores, shape)
        self._picture(page, unit)
        return page, summary, headlines

    def _line(self, by_forest: np.ndarray) -> Line:
        return Line(self.values, by_forest.mean(axis=0).tolist(), margin(by_forest).tolist())

    def _tabulate(self, page: Page, scores: dict[str, Scores]) -> None:
        page.heading("By library, and by what the policies learned from")
        page.text("Leaving one view out shows the same trees again. Another forest shows none of them.")

        def cell(own: Scores, each: Contestant) -> str:
            iou = own.policies.get(each)
            return "" if iou is None else f"{iou.mean():.3f} ({iou.mean() / own.optimum.mean():.1%})"

        page.table(
            (
                "IoU (share of the optimum)",
                "optimum",
                *(each.policy for each in _DEFAULTS),
                "best-first, SNoW",
                "least-commitment, SNoW",
            ),
            [
                (_GROUPS[group], float(own.optimum.mean()), *(cell(own, each) for each in _DEFAULTS + _WITH_SNOW))
                for group, own in scores.items()
            ],
        )

    def _diagnose(self, page: Page, scores: dict[str, Scores], shape: tuple[int, int]) -> None:
        page.heading("When does choosing lose to a fixed sequence?")
        main = scores["leave_one_out"]
        room = (main.optimum - main.policies[_STATIC]).reshape(shape)
        page.text(
            f"A perfect choice would gain {room.mean():.4f} in IoU over the static sequence, most of all where "
            f"{self.axis.lower()} is {self.values[int(room.mean(axis=0).argmax())]}. A policy wins only if its right "
            "choices bring more of that than its wrong ones cost. The rows set the paper's approximator, SNoW on "
            "local binary patterns, beside the linear one, and test the paper's own guess: that "
            "there were too few images to learn from."
        )
        images = {
            "leave_one_out": shape[1] - 1,
            "other_forest": shape[1],
            "all_other_forests": (shape[0] - 1) * shape[1],
        }
        rows = []
        for group, count in images.items():
            for each, name in ((_PAPERS, "SNoW"), (_LEAST, "linear")):
                gain = scores[group].policies[each] - scores[group].policies[_STATIC]
                won, lost = (
                    f"{side.sum()} of {len(gain)}: {gain[side].sum() / len(gain):+.4f}" for side in (gain > 0, gain < 0)
                )
                rows.append(
                    (_GROUPS[group], count, name, won, lost, with_margin(gain.reshape(shape).mean(axis=1), "+.4f"))
                )
        page.table(("Learned from", "Images", "Approximator", "Better than static", "Worse", "In all"), rows)
        few, many, linear = (
            (scores[group].policies[each] - scores[group].policies[_STATIC]).mean()
            for group, each in (("leave_one_out", _PAPERS), ("all_other_forests", _PAPERS), ("leave_one_out", _LEAST))
        )
        if few < 0:
            page.text(
                f"So the paper's policy loses to the static sequence here too, by {-few:.4f}. More images "
                f"{'mend' if many > 0 else 'do not mend'} that, and the other approximator, on the same images, "
                f"{'does' if linear > 0 else 'does not'}."
            )

    def _picture(self, page: Page, unit: Unit) -> None:
        page.heading("The first forest")
        page.text(pictures.VERDICTS)
        trial = trial_of(unit.earlier)
        for value in self.pictured:
            fold = self.values.index(value)  # its views, each left out, are the first folds
            (block,), allowed = trial.folds[fold].test, trial.graph.avoiding(trial.folds[fold].without)
            tokens, referee = set_up(unit, forests.SOURCE, block)
            earned = rewards(search.rows_of(unit.earlier, block)[allowed], True)
            best = trial.graph.recipe(allowed[earned.argmax()])
            shown = [(tokens.hypothesis(best), "optimum", earned.max(), best)]
            for each, model in contest.models_of(unit.earlier, fold, block):
                if each in (_STATIC, _LEAST):
                    hypothesis, _, path = contest.submitted(model, tokens, Observer(tokens, referee.core))
                    iou = contest.outcome_of(unit.earlier, fold, block, each).tally.iou
                    shown.append((hypothesis, each.policy, iou, model.recipes[path or 0]))
            page.strip(
                [
                    (tokens.image.pixels, f"{self.axis}: {value}"),
                    (pictures.of_mask(referee.yes, tokens.image), "truth"),
                    *(
                        (
                            pictures.of_verdicts(hypothesis, referee.yes, tokens.image),
                            f"{name}, IoU {iou:.3f}\n" + " > ".join(step.operator for step in recipe[:-1]),
                        )
                        for hypothesis, name, iou, recipe in shown
                    ),
                ]
            )


SUN = AngleStudy(
    "Policies across sun angles",
    "hour",
    "The hour",
    tuple(range(7, 18)),
    (7, 12, 17),
    "On its own scenes, the paper reached 89% of the optimum, and 74% with the static sequence.",
)
VIEW = AngleStudy(
    "Policies across view angles",
    "offset_m",
    "The camera's offset in metres",
    (0, 10, 20, 40, 80, 160),
    (0, 80, 160),
    "The camera flies at 200 m. The paper reached 70% of its own optimum, and 77% with the static sequence.",
)
SUN_PLAN, VIEW_PLAN = SUN.plan, VIEW.plan
