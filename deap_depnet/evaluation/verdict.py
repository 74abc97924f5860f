"""Whether held-out predictions beat chance, and the sentences that say so."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from deap_depnet.evaluation.intervals import CHANCE_MARGIN, Estimate
from deap_depnet.evaluation.metrics import METRICS
from deap_depnet.evaluation.permutation import FEWEST_SHUFFLES, PermutationTest
from deap_depnet.evaluation.scores import Scores


class Finding(Enum):
    """Each value states the finding."""

    TOO_FEW = "There are too few participants to tell the result from chance."
    CHANCE = "The result cannot be told from chance."
    BEATS_CHANCE = "The model beats chance."


@dataclass(frozen=True)
class Result:
    """The `estimate` of the metric named `metric`, and its `chance` level."""

    metric: str
    estimate: Estimate
    chance: float

    @property
    def clears_chance(self) -> bool:
        """Whether the whole interval is better than chance."""
        sign = METRICS[self.metric].sign
        return all(sign * end > sign * self.chance for end in self.estimate)

    def __str__(self) -> str:
        metric = METRICS[self.metric]
        value, low, high = map(metric.pattern.format, self.estimate)
        return f"{metric.title} is {value} (95% interval {low} to {high})"


@dataclass(frozen=True)
class Verdict(Result):
    """What `judge` found about one metric.

    `accuracy` is None for a measurement.
    """

    too_few: bool
    accuracy: Result | None
    test: PermutationTest | None
    cross_validated: bool

    @property
    def p_value(self) -> float | None:
        return self.test.p_value if self.test else None

    @property
    def finding(self) -> Finding:
        if self.too_few:
            return Finding.TOO_FEW
        refuted = self.test is not None and self.test.refutes
        return Finding.BEATS_CHANCE if self.clears_chance and not refuted else Finding.CHANCE

    @property
    def above_chance(self) -> bool:
        return self.finding is Finding.BEATS_CHANCE

    @property
    def beats_largest_class(self) -> bool | None:
        """Whether accuracy is clearly better than always naming the largest class."""
        return self.accuracy.clears_chance if self.accuracy else None

    @property
    def headline(self) -> str:
        """One sentence, which never lets a good AUC pass for a good accuracy."""
        if self.above_chance and self.beats_largest_class is False:
            return (
                f"The model beats chance, but its accuracy is {self._shortfall} than always "
                "naming the largest class."
            )
        return self.finding.value

    def sentences(self) -> list[str]:
        """The evidence for the headline."""
        written = METRICS[self.metric].pattern.format
        sentences = [
            f"On participants that nothing was fitted to, {self}; chance is {written(self.chance)}."
        ]
        if self.accuracy and self.metric != "accuracy":
            relation = "better" if self.beats_largest_class else self._shortfall
            sentences.append(
                f"The {self.accuracy}, which is {relation} than always naming the largest class "
                f"({self.accuracy.chance:.1%})."
            )
        elif self.accuracy:
            sentences.append("Chance here is always naming the largest class.")
        if self.too_few:
            sentences.append(
                "With so few participants, or so few in one class, even perfect predictions could "
                "be luck. More participants would help; more rows from the same ones would not."
            )
        if test := self.test:
            sentences.append(
                f"On {len(test.shuffled)} label shuffles the same procedure's "
                f"{METRICS[self.metric].title} averaged {written(np.mean(test.shuffled))}; "
                f"p = {test.p_value:.3g}."
            )
        return sentences

    def methods(self) -> str:
        """How the intervals and the verdict were reached, for a paper's methods."""
        pooled = "Metrics pool the held-out predictions of all rows"
        sentences = [
            pooled + ("; AUC averages each class against the rest." if self.accuracy else "."),
            "The 95% intervals take the participant as the unit, by a beta approximation to "
            "Gaffke's bound with a cluster-robust variance. Differences between methods have "
            "Student's intervals, paired by participant.",
        ]
        if self.cross_validated:
            sentences.append(
                "Because folds share training participants, the intervals were widened by amounts "
                f"calibrated in simulation (to {CHANCE_MARGIN:g} times Student's margin near "
                "chance), and the favourable end allows for the pessimism of holding "
                "participants out."
            )
        sentences.append(
            f"A result was taken to beat chance if the whole interval of its "
            f"{METRICS[self.metric].title} did."
        )
        if test := self.test:
            sentences.append(
                f"The p-value compares the procedure's {test.folds}-fold score on the real labels "
                f"with that on {len(test.shuffled)} shuffles, which exchanged labels among "
                "participants and rotated them within each."
            )
        if test and len(test.shuffled) >= FEWEST_SHUFFLES:
            sentences.append(
                "It had to be at most 0.05; shuffling was to stop once it no longer could be."
            )
        return " ".join(sentences)

    @property
    def _shortfall(self) -> str:
        ahead = self.accuracy and self.accuracy.estimate.value > self.accuracy.chance
        return "not measurably better" if ahead else "no better"


def judge(
    scores: Scores, metric: str | None = None, test: PermutationTest | None = None
) -> Verdict:
    """The verdict on some `scores`.

    `metric` names what to test: by default AUC, or R² for a measurement. A permutation `test` of 19
    or more shuffles with a p-value over 0.05 overrules an interval that clears chance.
    """
    metric = metric or scores.scoring.default
    has_accuracy = "accuracy" in scores.scoring.metrics
    return Verdict(
        metric,
        scores.metric(metric),
        scores.chance_of(metric),
        too_few=scores.evidence(metric).too_few,
        accuracy=Result("accuracy", scores.estimate, scores.chance) if has_accuracy else None,
        test=test,
        cross_validated=scores.fold_of_row is not None,
    )
