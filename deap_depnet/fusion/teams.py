"""Choose the networks that do best together. Only the inner folds are seen."""

from collections.abc import Sequence

import numpy as np

from deap_depnet.errors import InputError
from deap_depnet.fusion.calibration import Judge
from deap_depnet.fusion.members import Assessed
from deap_depnet.fusion.recipes import Fusion

MOST_MEMBERS = 12
# A difference in Brier loss that is worth about a tenth of a point of accuracy.
_NEGLIGIBLE = 0.002
# A larger team is less at the mercy of the inner folds' luck, so its loss may be this much higher.
_SLACK_FOR_MORE_MEMBERS = 0.03
_LUCKY_SHARE, _MOST_LUCK = 0.2, 0.02


def by_contribution(judge: Judge, networks: Sequence[Assessed]) -> list[int]:
    """The networks' places, each next one being that which adds most to those before it.

    Repeats of a recipe, and networks that diverged, come last.
    """
    usable = _usable(networks)
    order = _greedy(judge, [networks[k] for k in usable])[0] if usable else []
    return [usable[k] for k in order] + sorted(set(range(len(networks))) - set(usable))


def fuse(judge: Judge, networks: Sequence[Assessed], mostly_noise: bool = False) -> Fusion:
    """The best team of these networks, on as few features as costs next to nothing.

    If the features seem to be `mostly_noise`, a team on more of them must lead by more than the
    luck that comes from having more networks to choose from.
    """
    usable = [networks[k] for k in _usable(networks)]
    if not usable:
        raise InputError("training diverged for every network; lower the learning rates")
    fusions = [
        _team(judge, [own for own in usable if own.member.recipe.features <= most])
        for most in sorted({own.member.recipe.features for own in usable})
    ]
    lowest = min(fusion.loss for fusion in fusions)
    luck = min(_LUCKY_SHARE * lowest, _MOST_LUCK) if mostly_noise else 0
    enough = lowest + luck + _NEGLIGIBLE
    return next(fusion for fusion in fusions if fusion.loss <= enough)


def _usable(networks: Sequence[Assessed]) -> list[int]:
    recipes = [own.member.recipe for own in networks]
    firsts = sorted(map(recipes.index, set(recipes)))
    return [k for k in firsts if networks[k].member.loss < np.inf]


def _team(judge: Judge, networks: Sequence[Assessed]) -> Fusion:
    order, losses = _greedy(judge, networks)
    losses = losses[:MOST_MEMBERS]
    enough = losses.min() * (1 + _SLACK_FOR_MORE_MEMBERS) + _NEGLIGIBLE
    size = np.flatnonzero(losses <= enough).max() + 1
    members, outputs = zip(*(networks[k] for k in order[:size]), strict=True)
    temperature, mean = judge.calibrate(np.mean(outputs, axis=0))
    return Fusion(members, judge.loss(mean), temperature)


def _greedy(judge: Judge, networks: Sequence[Assessed]) -> tuple[list[int], np.ndarray]:
    """The order, and the loss of the mean estimate of its first one, first two, and so on."""
    errors = np.array([judge.errors(own.outputs) for own in networks])
    # Not a BLAS product, whose rounding may change with the number of threads.
    products = np.einsum("ik,jk->ij", errors, errors)
    # What each network would add to the squared length of the team's summed errors.
    growth = products.diagonal().copy()
    order, lengths = [], []
    for _ in networks:
        best = int(growth.argmin())
        order.append(best)
        lengths.append(growth[best])
        growth += 2 * products[best]
        growth[best] = np.inf
    return order, np.cumsum(lengths) / np.arange(1, len(order) + 1) ** 2
