"""The whole loop in one process, with no server: for a notebook, and for a simulated labeler."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from overflight.imagery.raster import Raster
from overflight.labeling import audit
from overflight.labeling.advice import Strategy, follow, model_with
from overflight.labeling.labeler import Question
from overflight.labeling.models import STEPS, is_round_due
from overflight.labeling.pool import Pool
from overflight.labels.marks import Marks, Meaning, write_marks
from overflight.labels.survey import Form
from overflight.learning.model import Model, load_model
from overflight.plans import round as rounds
from overflight.plans.loop import run_in_loop
from overflight.plans.plan import Runner

_FOLLOWS_EVERY = 5  # answers


class Session:
    """A `Desk` that keeps its answers in memory, and its rounds in `folder`. The labeler waits for each round."""

    def __init__(
        self,
        rasters: Sequence[Raster],
        target: str,
        folder: Path,
        *,
        seed: int = 0,
        size_m: float | None = None,
        strategy: Strategy = "active",
        steps: int = STEPS,
        runner: Runner = run_in_loop,
    ) -> None:
        self._rasters, self._target, self._folder, self._runner = rasters, target, folder, runner
        self._seed, self._size_m, self._strategy, self._steps = seed, size_m, strategy, steps
        self.answers: list[tuple[Question, Meaning]] = []  # a ticket is an audit question's weight, or None
        self.rounds: list[rounds.Round] = []
        self.run_round()

    def marks(self, of_audit: bool = False) -> dict[int, Marks]:
        by_image: dict[int, list[tuple[object, Meaning]]] = {}
        for question, meaning in self.answers:
            if (question.ticket is not None) == of_audit:
                by_image.setdefault(question.image, []).append((question.outline, meaning))
        return {
            image: Marks(np.array([shape for shape, _ in own]), np.array([said for _, said in own]), Form.POLYGONS)
            for image, own in sorted(by_image.items())
        }

    def run_round(self) -> None:
        previous, out = self.rounds[-1].folder if self.rounds else None, self._folder / f"round-{len(self.rounds)}"
        with TemporaryDirectory(prefix="overflight-") as folder:
            for image, own in self.marks().items():
                write_marks(own, self._rasters[image], Path(folder, f"{self._rasters[image].stem}.gpkg"))
            given = self._rasters, self._target, Path(folder), previous, out, self._seed, self._size_m
            with self._runner(job := rounds.round_job(*given, steps=self._steps)) as results:
                self.rounds.append(rounds.deliver(job.spec, results))
        self.pool, self._at_last_round = Pool(out), len(self.answers)
        self._follow()

    def _follow(self) -> None:
        self.advice = follow(self.pool, self.marks(), self.marks(True), self._seed, strategy=self._strategy, count=20)
        self._active = [(row, None) for row in self.advice.rows.tolist()]
        self._audit = list(zip(self.advice.audit_rows.tolist(), self.advice.audit_weights.tolist(), strict=True))

    def next_question(self) -> Question | None:
        if is_round_due(len(self.answers), self._at_last_round):
            self.run_round()
        elif len(self.answers) % _FOLLOWS_EVERY == 0 or not self._active:
            self._follow()
        queue = self._audit if self._audit and (audit.is_turn(len(self.answers)) or not self._active) else self._active
        if not queue:
            return None
        row, weight = queue.pop(0)
        return Question(int(self.pool.images[row]), self.pool.outlines([row])[0], weight)

    def answer(self, question: Question, meaning: Meaning) -> None:
        self.answers.append((question, meaning))

    def model(self) -> Model | None:
        """The last round's network, judged by all answers so far."""
        self._follow()
        path = self.rounds[-1].model
        return model_with(load_model(path), self.advice.judges) if path else None

    def standing(self) -> audit.Standing:
        self._follow()
        audited = [
            audit.Audited(image, outline, meaning, weight)
            for (image, outline, weight), meaning in self.answers
            if isinstance(weight, float)
        ]
        return audit.standing(self.pool, self.advice.scores, audited)
