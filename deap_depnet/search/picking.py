"""The rule that picks one model from a front. It sees only the search's own participants."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from deap_depnet.fitness.compact import NetworkDecoder
from deap_depnet.training import Trainer, brier_scores

# A difference in Brier loss that is worth about a quarter of a point of accuracy.
NEGLIGIBLE = 0.005


def smallest_good(individuals: Iterable[Any], tolerance: float = 0.02) -> Any:
    """Of those within `tolerance` of the lowest loss: the fewest features, then connections."""
    individuals = list(individuals)
    lowest = min(individual.fitness.values[0] for individual in individuals)
    good = [one for one in individuals if one.fitness.values[0] <= lowest * (1 + tolerance)]
    return min(good, key=lambda one: one.fitness.values[::-1])


def pick(
    individuals: Iterable[Any],
    *,
    references: Sequence[Any],
    trainer: Trainer,
    decoder: NetworkDecoder,
    tolerance: float = 0.02,
    evidence: float = 3.0,
) -> Any:
    """`smallest_good`, if it beats the references by `evidence` standard errors; else a reference.

    With a few dozen participants, most of what separates the best individuals is luck, and
    following it costs accuracy. The challenger was chosen for doing well on the search's folds and
    initial weights, so the comparison draws others. Of the references, the last that is no worse
    than the first stands. The default `evidence` allows for the challenger being the best of about
    a hundred; minus infinity always follows the search.
    """
    challenger = smallest_good(individuals, tolerance)
    seed = trainer.seed + 1
    fresh = replace(trainer, folds=None, seed=seed)
    decoder = replace(decoder, training=replace(decoder.training, seed=seed))
    engine = fresh.across_folds
    with np.errstate(invalid="ignore"):
        ours, *theirs = (
            np.nan_to_num(brier_scores(trained.logits, engine.splits), nan=2)
            for trained in engine.train([decoder(one) for one in (challenger, *references)])
        )
    standing = max(k for k, own in enumerate(theirs) if own.mean() <= theirs[0].mean() + NEGLIGIBLE)
    groups = trainer.data.groups[np.concatenate([fold.test for fold in fresh.fold_rows])]
    if standard_errors(theirs[standing] - ours - NEGLIGIBLE, groups) >= evidence:
        return challenger
    return references[standing].copy()


def standard_errors(gains: np.ndarray, groups: np.ndarray) -> float:
    """How far the mean of the rows' gains is above zero, counting participants and not rows."""
    residuals = np.bincount(np.unique(groups, return_inverse=True)[1], gains - gains.mean())
    error = np.sqrt(np.square(residuals).sum() * len(residuals) / (len(residuals) - 1))
    return float(gains.sum() / max(error, 1e-12))
