"""The rule that picks one model from a front. It sees only the search's own participants."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from deap_depnet.fitness.compact import NetworkDecoder
from deap_depnet.training import Trainer, brier_scores


def smallest_good(individuals: Iterable[Any], tolerance: float = 0.02) -> Any:
    """Of those within `tolerance` of the lowest loss: the fewest features, then connections."""
    individuals = list(individuals)
    lowest = min(individual.fitness.values[0] for individual in individuals)
    good = [one for one in individuals if one.fitness.values[0] <= lowest * (1 + tolerance)]
    return min(good, key=lambda one: one.fitness.values[::-1])


def lead(challenger: Any, reference: Any, trainer: Trainer, decoder: NetworkDecoder) -> float:
    """By how many standard errors, over participants, the challenger's loss is the lower.

    The challenger was chosen for doing well on the search's folds and initial weights, so this
    draws others.
    """
    seed = trainer.seed + 1
    fresh = replace(trainer, folds=None, seed=seed)
    decoder = replace(decoder, training=replace(decoder.training, seed=seed))
    engine = fresh.across_folds
    with np.errstate(invalid="ignore"):
        ours, theirs = (
            np.nan_to_num(brier_scores(trained.logits, engine.splits), nan=2)
            for trained in engine.train([decoder(challenger), decoder(reference)])
        )
    held_out = np.concatenate([fold.test for fold in fresh.fold_rows])
    owner = np.unique(trainer.data.groups[held_out], return_inverse=True)[1]
    gain = theirs - ours
    residuals = np.bincount(owner, gain - gain.mean())
    error = np.sqrt(np.square(residuals).sum() * len(residuals) / (len(residuals) - 1))
    return float(gain.sum() / max(error, 1e-12))


def pick(
    individuals: Iterable[Any],
    *,
    reference: Any,
    trainer: Trainer,
    decoder: NetworkDecoder,
    tolerance: float = 0.02,
    evidence: float = 2.0,
) -> Any:
    """`smallest_good`, if its `lead` over the reference is at least `evidence`; else the reference.

    With a few dozen participants, most of what separates the best individuals is luck, and
    following it costs accuracy. An `evidence` of minus infinity always follows the search.
    """
    challenger = smallest_good(individuals, tolerance)
    if challenger == reference or lead(challenger, reference, trainer, decoder) >= evidence:
        return challenger
    return reference.copy()
