"""Whether held-out predictions beat chance, and the sentences that say so."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from deap_depnet.evaluation.intervals import Estimate
from deap_depnet.evaluation.metrics import METRICS
from deap_depnet.evaluation.scores import Scores

# With fewer shuffles, the p-value cannot fall to 0.05.
FEWEST_SHUFFLES = 19


class Finding(Enum):
    """Each value is the headline."""

    TOO_FEW = "There are too few participants to tell the result from chance."
    CHANCE = "The result cannot be told from chance."
    BEATS_CHANCE = "The model beats chance."


@dataclass(frozen=True)
class Verdict:
    """What `judge` found. `estimate`, `chance` and `shuffled` are in the units of `metric`."""

    finding: Finding
    metric: str
    estimate: Estimate
    chance: float
    beats_largest_class: bool
    shuffled: tuple[float, ...]
    p_value: float | None

    @property
    def above_chance(self) -> bool:
        return self.finding is Finding.BEATS_CHANCE

    @property
    def headline(self) -> str:
        return self.finding.value

    def sentences(self) -> list[str]:
        """The evidence for the headline."""
        metric = METRICS[self.metric]
        value, low, high, chance = map(metric.pattern.format, (*self.estimate, self.chance))
        sentences = [
            f"On participants that nothing was fitted to, {metric.title} is {value} "
            f"(95% interval {low} to {high}); chance is {chance}."
        ]
        if not self.beats_largest_class:
            sentences.append("Accuracy is no better than always naming the largest class.")
        if self.shuffled:
            sentences.append(
                f"On {len(self.shuffled)} label shuffles the same procedure averaged "
                f"{metric.pattern.format(np.mean(self.shuffled))}; p = {self.p_value:.3g}."
            )
        return sentences

    def methods(self) -> str:
        """How the intervals and the verdict were reached, for a paper's methods."""
        return "Intervals count participants, and are paired for differences."


def judge(scores: Scores, metric: str | None = None, shuffled: Sequence[float] = ()) -> Verdict:
    """The verdict on `scores`, by `metric` (None for AUC).

    `shuffled` has the same metric from each repeat of the whole procedure on shuffled labels.
    """
    metric = metric or "auc"
    estimate, chance = scores.metric(metric), scores.chance_of(metric)
    as_good = sum(value >= estimate.value for value in shuffled)
    p_value = (1 + as_good) / (1 + len(shuffled))
    refuted = len(shuffled) >= FEWEST_SHUFFLES and p_value > 0.05
    finding = Finding.BEATS_CHANCE if estimate.low > chance and not refuted else Finding.CHANCE
    return Verdict(
        finding,
        metric,
        estimate,
        chance,
        scores.estimate.low > scores.chance,
        tuple(shuffled),
        p_value if len(shuffled) else None,
    )
