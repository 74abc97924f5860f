"""Many studies of one design, and how often their intervals and verdicts were right."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from deap_depnet import Dataset
from deap_depnet.data import group_folds
from deap_depnet.evaluation.intervals import Estimate
from deap_depnet.evaluation.scores import Scores, compare
from deap_depnet.evaluation.verdict import judge
from deap_depnet.runtime.states import stored

from calibration.designs import Design
from calibration.models import Model, ridge, rival

# Making folds takes longer than all the rest, so a few trials share their labels and folds.
_TRIALS_A_LAYOUT = 5


@stored("calibration rates")
class Rates(NamedTuple):
    """For one metric: the mean `truth` and `width`, and the share of trials for the others.

    An interval is `too_good` if it lies wholly on the better side of the truth.
    `difference_covered` is for the difference from a rival model.
    """

    truth: float
    width: float
    covered: float
    too_good: float
    beats_chance: float
    too_few: float
    difference_covered: float


@stored("calibration")
class Calibration(NamedTuple):
    """`bootstrap_width` is the mean of that function, where there is an accuracy."""

    design: Design
    rates: dict[str, Rates]
    bootstrap_width: float | None


class _Study(NamedTuple):
    """A cohort has an `earlier` table to train on, and then its folds are not used."""

    data: Dataset
    fold_of_row: np.ndarray
    earlier: Dataset | None


def calibrate(design: Design, trials: int, seed: int, model: Model = ridge) -> Calibration:
    """The truth is the score on fresh participants of the model trained on the whole study."""
    fresh_X, fresh_y = design.fresh_participants()
    outcomes, widths = defaultdict(list), []
    for study in _studies(design, trials, seed):
        ours, on_fresh = _score(model, study, fresh_X)
        theirs, rival_on_fresh = _score(rival, study, fresh_X)
        for name, metric in ours.scoring.metrics.items():
            truth = metric.tally(fresh_y, on_fresh).value
            true_difference = truth - metric.tally(fresh_y, rival_on_fresh).value
            verdict = judge(ours, name)
            covered = _holds(verdict.estimate, truth)
            outcomes[name].append(
                Rates(
                    truth,
                    verdict.estimate.high - verdict.estimate.low,
                    covered,
                    not covered and metric.sign * (verdict.estimate.value - truth) > 0,
                    verdict.above_chance,
                    verdict.too_few,
                    _holds(compare(ours, theirs, name), true_difference),
                )
            )
        if "accuracy" in outcomes:
            widths.append(bootstrap_width(ours.correct, study.data.groups))
    rates = {name: Rates(*np.mean(own, axis=0).tolist()) for name, own in outcomes.items()}
    return Calibration(design, rates, float(np.mean(widths)) if widths else None)


def _holds(estimate: Estimate, truth: float) -> bool:
    # A truth of exactly chance can be off in its last bit.
    return estimate.low - 1e-9 <= truth <= estimate.high + 1e-9


def bootstrap_width(correct: np.ndarray, groups: np.ndarray) -> float:
    """The width that version 0.1.0 gave an accuracy, as a yardstick.

    It is an expanded percentile bootstrap over participants, joined with Wilson's interval on rows.
    """
    rights, rows = np.bincount(groups, correct), np.bincount(groups)
    count, drawn = len(rows), _resamples(len(rows))
    tail = special.ndtr(special.stdtrit(count - 1, 0.025) * np.sqrt(count / (count - 1)))
    low, high = np.quantile(drawn @ rights / (drawn @ rows), [tail, 1 - tail])
    share, pull = correct.mean(), 1.96**2 / len(correct)
    centre = (share + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return float(max(high, centre + margin) - min(low, centre - margin))


@cache
def _resamples(count: int) -> np.ndarray:
    shares = np.full(count, 1 / count)
    return np.random.default_rng(0).multinomial(count, shares, size=10_000).astype(float)


def _studies(design: Design, trials: int, seed: int) -> Iterator[_Study]:
    """They are the same whichever other designs are run."""
    rng = np.random.default_rng([seed, zlib.crc32(repr(design).encode())])

    def table(y: np.ndarray, groups: np.ndarray) -> Dataset:
        X = design.draw_features(y, groups, rng)
        return Dataset(X, y, groups, task=design.label, check=False)

    for trial in range(trials):
        if trial % _TRIALS_A_LAYOUT == 0:
            y, groups = design.draw_labels(rng)
            fold_of_row = np.empty(len(y), int)
            for number, fold in enumerate(group_folds(table(y, groups), seed=trial)):
                fold_of_row[fold.test] = number
        yield _Study(table(y, groups), fold_of_row, table(y, groups) if design.cohort else None)


def _score(model: Model, study: _Study, fresh: np.ndarray) -> tuple[Scores, np.ndarray]:
    """The held-out scores, and the final model's estimates for the `fresh` rows."""
    data, fold_of_row, earlier = study
    if earlier is not None:
        _, estimates = model(earlier, np.ones((1, len(earlier)), bool), np.vstack([data.X, fresh]))
        return Scores(data, estimates[None, : len(data)]), estimates[len(data) :]
    # One more fit than there are folds, which holds nothing out.
    training = np.arange(fold_of_row.max() + 2)[:, None] != fold_of_row
    on_table, on_fresh = model(data, training, fresh)
    return Scores(data, on_table[fold_of_row, np.arange(len(data))][None], fold_of_row), on_fresh
