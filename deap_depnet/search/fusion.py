"""Choose the networks that do best together, and turn them into one model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from deap_depnet.data import DEFAULT_SCALING, Dataset, Folds, Scaling
from deap_depnet.errors import InputError
from deap_depnet.networks import Architecture
from deap_depnet.search.recipe_layout import RecipeLayout
from deap_depnet.search.space import DEFAULT_SHARE, Space
from deap_depnet.training import EngineName, Job, Trainer, Training
from deap_depnet.training.calibration import Judge
from deap_depnet.training.distilling import distil
from deap_depnet.training.members import MemberTrainer
from deap_depnet.training.recipes import Fusion, Member

if TYPE_CHECKING:
    from deap_depnet.networks.mlp import MaskedMLP

MOST_MEMBERS = 12
# A larger team is less at the mercy of the inner folds' luck, so its loss may be this much higher.
TEAM_SLACK = 0.03
# A difference in Brier loss that is worth about a tenth of a point of accuracy.
NEGLIGIBLE = 0.002
STUDENT_WIDTHS = (48, 16)
STUDENT_LR = 0.015
STUDENT_WD = 1e-4
PORTFOLIO_WIDTHS = (20, 8)
PORTFOLIO_ROWS = 400
PORTFOLIO_EPOCHS = 0.5


def team_order(
    judge: Judge, outputs: Sequence[np.ndarray], count: int
) -> tuple[list[int], np.ndarray]:
    """The places of `count` networks, each the one that adds most to those before it.

    Also gives the loss of the mean estimate of the first one, the first two, and so on.
    """
    errors = np.array([judge.errors(own) for own in outputs])
    alone = np.square(errors).sum(axis=1)
    order: list[int] = []
    total, losses = np.zeros(errors.shape[1]), []
    for size in range(1, min(count, len(errors)) + 1):
        # The squared length of `total + errors[k]`, less a part that is the same for every k.
        growth = alone + 2 * np.einsum("ij,j->i", errors, total)
        growth[order] = np.inf
        order.append(int(growth.argmin()))
        total += errors[order[-1]]
        losses.append(np.square(total / size).sum())
    return order, np.array(losses)


def fuse(
    judge: Judge, assessed: Sequence[tuple[Member, np.ndarray]], tolerance: float = 0
) -> Fusion:
    """The best team of the `assessed` networks, which come with their held-out outputs.

    A team on fewer features is preferred if its loss is higher by at most the share `tolerance`.
    """
    distinct = {member.recipe: (member, outputs) for member, outputs in assessed}
    usable = [(member, outputs) for member, outputs in distinct.values() if member.loss < np.inf]
    if not usable:
        raise InputError("training diverged for every network; lower the learning rates")
    fusions = [
        _team(judge, [own for own in usable if own[0].recipe.features <= most])
        for most in sorted({member.recipe.features for member, _ in usable})
    ]
    enough = min(fusion.loss for fusion in fusions) * (1 + tolerance) + NEGLIGIBLE
    return next(fusion for fusion in fusions if fusion.loss <= enough)


def _team(judge: Judge, assessed: Sequence[tuple[Member, np.ndarray]]) -> Fusion:
    order, losses = team_order(judge, [outputs for _, outputs in assessed], MOST_MEMBERS)
    size = np.flatnonzero(losses <= losses.min() * (1 + TEAM_SLACK) + NEGLIGIBLE).max() + 1
    members, outputs = zip(*(assessed[k] for k in order[:size]), strict=True)
    mean = np.mean(outputs, axis=0)
    temperature = judge.best_temperature(mean)
    return Fusion(members, judge.loss(judge.tempered(mean, temperature)), temperature)


def student(
    space: Space, trainer: Trainer, epochs: int, usual_widths: Sequence[int] | None = None
) -> Job[Architecture]:
    """The one network that learns from a fusion, thinned to the budget as it does."""
    inputs, outputs = trainer.data.X.shape[1], trainer.data.label.outputs
    activation = "relu" if "relu" in space.activations else space.activations[0]
    network = Architecture(inputs, space.hidden, outputs, activation)
    budget = space.max_connections
    if space.search != "features":
        budget = budget or max(int(DEFAULT_SHARE * network.connections), 1)
        hidden = space.widths(usual_widths or STUDENT_WIDTHS)
        network = Architecture(inputs, hidden, outputs, activation, space.cross_layer)
    training = Training(
        epochs=epochs, learning_rate=STUDENT_LR, weight_decay=STUDENT_WD, seed=trainer.seed
    )
    return Job(network, training, thin_to=budget)


def portfolio_model(
    data: Dataset,
    space: Space = Space(),
    *,
    epochs: int = 300,
    balance_classes: bool = False,
    folds: Folds = 3,
    scaling: Scaling = DEFAULT_SCALING,
    engine: EngineName = "auto",
    device: str = "cpu",
    seed: int = 0,
) -> "MaskedMLP":
    """A calibrated model of a few columns, from a fixed handful of networks and no search.

    Every column of `data` is offered, whatever `space.max_features` says. The parameters are
    those of `compact_toolbox`.
    """
    members = MemberTrainer(Trainer(data, folds, scaling, engine, device, seed), balance_classes)
    features = data.X.shape[1]
    layout = RecipeLayout(space, [features], epochs)
    assessed = [members.assess(layout.recipe(bits)) for bits in layout.portfolio(features)]
    job = student(
        space, members.trainer, max(round(epochs * PORTFOLIO_EPOCHS), 1), PORTFOLIO_WIDTHS
    )
    return distil(fuse(members.judge, assessed), members, job, PORTFOLIO_ROWS)
