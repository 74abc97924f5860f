"""95% intervals that count participants, since one participant's rows are not independent.

The core is Gaffke's bound: each end allows for one more participant, unseen, who does badly or
well. It is computed as a beta distribution with the same mean and variance, so nothing is drawn
at random. Where every participant is wholly right or wrong it is close to Clopper and Pearson's.

Cross-validation needs more room, because its folds share training participants. The constants
were chosen on simulated studies; run `benchmark_calibration.py` after changing any of them.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from deap_depnet.evaluation.metrics import Tally, ratio
from deap_depnet.evaluation.scales import Scale

_TAIL = 0.025
_NORMAL_QUANTILE = 1.96
# In noise, two participants who happen to agree help each other's folds, so their luck counts
# twice. That doubles the variance; a little more than √2 covers its skew too.
CHANCE_MARGIN = 1.5
# One fixed model needs room only for the skew.
_FIXED_CHANCE_MARGIN = 1.15
# The extra margin gives way to the plain bound at this rate, as a result leaves chance behind.
_MARGIN_FADE = 1.1
# Models that are trained on so many participants vary enough to double a score's variance.
_UNSTEADY_PARTICIPANTS = 8
# Two methods' differences vary from fold to fold, which the participants' spread does not show.
_DIFFERENCE_MARGIN = 1.25
# How far toward the best score an unseen participant with several labels may go.
_MIXED_REACH = 0.3
# Three participants against three can be divided in only ten ways, so luck is perfect one time in
# ten. Participants with several labels each are their own controls, and fewer will do.
_FEWEST_WITH_ONE_LABEL = 6.5
_FEWEST_WITH_SEVERAL = 4.5


class Estimate(NamedTuple):
    """A `value`, and the `low` and `high` ends of its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Evidence:
    """What the participants show about one metric.

    Attributes:
        tally: The metric, with an entry for each participant.
        scale: Its range and its chance level.
        unshifted: Its value without the bias of holding participants out.
        mixing: The share of the label's variance that lies within participants: 0 where each has
            one label, and 1 where all have the same labels.
        unseen_weight: The say that one more participant would have in the metric.
        cross_validated: False if one fixed model made all the predictions.
        fold_noise: The share that differences between the folds' models add to its variance.
    """

    tally: Tally
    scale: Scale
    unshifted: float
    mixing: float
    unseen_weight: float
    cross_validated: bool
    fold_noise: float

    @property
    def too_few(self) -> bool:
        """Whether even perfect predictions could not be told from chance."""
        fewest = np.interp(self.mixing, [0, 1], [_FEWEST_WITH_ONE_LABEL, _FEWEST_WITH_SEVERAL])
        if effective_participants(self.tally) < fewest:
            return True
        return self._worse_end(1.0, 0.0) <= self.scale.share(self.scale.chance)

    def estimate(self) -> Estimate:
        """The metric with its interval, which spans chance and the best score if `too_few`."""
        value, scale = self.tally.value, self.scale
        share = scale.share(value)
        variance = _variance(self.tally) * scale.slope(value) ** 2
        worse, better = self._worse_end(share, variance), self._better_end(share, variance)
        ends = [value, scale.value(worse), scale.value(better)]
        if self.too_few:
            ends += [scale.chance, scale.best]
        return Estimate(value, float(min(ends)), float(max(ends)))

    def less(self, other: "Evidence") -> Estimate:
        """This metric less the `other`'s, on the same participants."""
        ours, theirs = self.tally, other.tally
        paired = Tally(ours.value - theirs.value, ours.pulls - theirs.pulls, ours.weights)
        error = math.sqrt(_variance(paired) * (1 + max(self.fold_noise, other.fold_noise)))
        if self.cross_validated or other.cross_validated:
            error *= _DIFFERENCE_MARGIN

        # Methods may agree on everyone so far, and still differ on the next participant.
        better = max(ours.value, theirs.value, key=self.scale.share)
        share = self.scale.share(better)
        reach = max(share - self._failure(share), self._success(share) - share)
        one_more = self.unseen_weight * reach / self.scale.slope(better)
        margin = _student(effective_participants(paired)) * max(error, one_more)

        low, high = sorted((paired.value, self.unshifted - other.unshifted))
        widest = self.scale.span
        return Estimate(paired.value, max(low - margin, -widest), min(high + margin, widest))

    def _worse_end(self, share: float, variance: float) -> float:
        count = effective_participants(self.tally)
        # Where each participant has one label, the unseen one's total failure is room enough.
        slack = 1 + self.fold_noise + self.mixing * self._unsteadiness
        slack += self.scale.unseen_tail / len(self.tally.pulls)
        widened = _like_student(variance, count) * slack
        ends = [_gaffke_lower(share, widened, self._failure(share), self.unseen_weight)]

        margin = CHANCE_MARGIN if self.cross_validated else _FIXED_CHANCE_MARGIN
        errors_needed = margin * _student(count)
        # A procedure that learns nothing is truly at one of these levels, or between them.
        for level in map(self.scale.share, (self.scale.chance, self.scale.guess)):
            # Participants who happen to score alike prove little, so one at that level joins them.
            error = math.sqrt(variance + ((share - level) / count) ** 2)
            lead = share - level - errors_needed * error
            ends.append(level + _MARGIN_FADE * max(lead, 0))
        return min(ends)

    def _better_end(self, share: float, variance: float) -> float:
        if self.cross_validated:
            # Holding participants out can score below a blind guess, but new ones will not.
            share = max(share, *map(self.scale.share, (self.unshifted, self.scale.guess)))
        slack = 1 + self.fold_noise + self._unsteadiness
        widened = _like_student(variance, effective_participants(self.tally)) * slack
        unseen_loss = 1 - self._success(share)
        return 1 - _gaffke_lower(1 - share, widened, unseen_loss, slack * self.unseen_weight)

    def _failure(self, share: float) -> float:
        """How an unseen participant may fail: wholly with one label, or to a guess with several."""
        return self.mixing * min(share, self.scale.share(self.scale.guess))

    def _success(self, share: float) -> float:
        """How one may succeed: wholly with one label, or part of the way with several."""
        return 1 - (1 - share) * self.mixing * (1 - _MIXED_REACH)

    @property
    def _unsteadiness(self) -> float:
        return _UNSTEADY_PARTICIPANTS / len(self.tally.pulls) if self.cross_validated else 0.0


def share_interval(tally: Tally) -> Estimate:
    """A share with no chance level, such as one class's recall, by Gaffke's bound alone."""
    count = effective_participants(tally)
    if count == 0:
        return Estimate(tally.value, 0.0, 1.0)
    variance = _like_student(_variance(tally), count)
    low = _gaffke_lower(tally.value, variance, 0.0, 1 / count)
    high = 1 - _gaffke_lower(1 - tally.value, variance, 0.0, 1 / count)
    return Estimate(tally.value, min(low, tally.value), max(high, tally.value))


def participant_interval(values: np.ndarray, groups: np.ndarray) -> Estimate:
    """The mean of any `values`, one a row, with Student's interval over the participants `groups`.

    It knows no bounds on the values, so participants who agree exactly give it no width.
    """
    owner = np.unique(groups, return_inverse=True)[1]
    tally = ratio(np.bincount(owner, values), np.bincount(owner))
    margin = _student(effective_participants(tally)) * math.sqrt(_variance(tally))
    return Estimate(tally.value, tally.value - margin, tally.value + margin)


def effective_participants(tally: Tally) -> float:
    """How many participants of equal weight would be as informative (Kish's effective size)."""
    squares = float(np.square(tally.weights).sum())
    return 1 / squares if squares else 0.0


def _variance(tally: Tally) -> float:
    count = effective_participants(tally)
    return float(np.square(tally.pulls).sum()) * count / max(count - 1, 1)


def _student(count: float) -> float:
    from scipy import special

    return float(special.stdtrit(max(count - 1, 1), 1 - _TAIL))


def _like_student(variance: float, count: float) -> float:
    """The variance that gives a normal interval the width of Student's."""
    return variance * (_student(count) / _NORMAL_QUANTILE) ** 2


def _gaffke_lower(share: float, variance: float, unseen: float, weight: float) -> float:
    """The lower end, if one more participant, of that `weight`, scores the share `unseen`."""
    from scipy import special

    mean = (share + weight * unseen) / (1 + weight)
    variance += (weight * (share - unseen)) ** 2 / (1 + weight)
    variance /= (1 + weight) * (1 + 2 * weight)
    if variance < 1e-16:
        return mean
    size = mean * (1 - mean) / variance - 1
    if size <= 0:
        return 0.0
    return float(special.betaincinv(mean * size, (1 - mean) * size, _TAIL))
