"""Teach one small network to answer as a fusion does.

The members differ in depth, activations and view, and together are many times too large, so they
cannot be laid side by side in one network.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from deap_depnet.fusion.calibration import Judge, tempered
from deap_depnet.fusion.members import MemberTrainer
from deap_depnet.fusion.recipes import Fusion
from deap_depnet.fusion.views import Viewer
from deap_depnet.networks import Architecture
from deap_depnet.runtime.cores import one_core
from deap_depnet.training import Job, Split, make_engine

if TYPE_CHECKING:
    from deap_depnet.networks.mlp import MaskedMLP

# Answers at this temperature tell more about the classes that lose.
_SOFTENING = 1.7
_NOISE = 0.2
_SWAPPED_CELLS = 0.2


def distil(
    fusion: Fusion, members: MemberTrainer, student: Job[Architecture], invented_rows: int
) -> "MaskedMLP":
    """Train the members on all rows, and then the `student` to give their calibrated answers.

    It is taught on the real rows and on so many `invented_rows`, and comes back shrunk.
    """
    from deap_depnet.networks.editing import shrink

    trainer, label = members.trainer, members.trainer.data.label
    questions = _questions(members, invented_rows)
    viewer = Viewer(questions, trainer.data.groups)
    answers = _answers(fusion, members, viewer)

    # The members were chosen for the rows that the search used. Where there are many more, the
    # labels themselves have more to teach than the members have.
    trust = np.ones((len(answers), 1))
    trust[: len(trainer.data)] = np.sqrt(members.searched_share)
    softening = 1 + (_SOFTENING - 1) * trust.min()
    from_labels = (1 - trust) * label.aims(questions.held_y)
    aims = trust * label.estimates(answers) + from_labels
    soft_aims = trust * label.estimates(answers / softening) + from_labels
    lesson = replace(
        questions,
        train_x=questions.held_x,
        train_y=questions.held_y,
        train_weights=questions.held_weights,
        train_targets=soft_aims.astype(np.float32),
    )
    features = np.isin(np.arange(lesson.train_x.shape[1]), viewer.best_features(fusion.features))
    student = replace(student, features=features)
    engine = make_engine([lesson], trainer.engine, trainer.device)
    (trained,) = engine.train([student], parameters=True)

    # This undoes the softening, and allows for what the student was too small to learn.
    examiner = Judge(label, aims, lesson.held_shares(), np.zeros(label.outputs))
    temperature, _ = examiner.calibrate(trained.logits)
    network, parameters = student.architecture, trained.parameters[0]
    network.matrices(parameters)[-1] /= temperature
    network.biases(parameters)[-1] /= temperature
    return shrink(trainer.model(student, parameters))


def _questions(members: MemberTrainer, count: int) -> Split:
    """A split that trains on all rows. Its held-out part has them again, then `count` invented."""
    split, rng = members.all_rows.split, np.random.default_rng([members.trainer.seed, 2])
    real = split.train_x
    sources = np.resize(rng.permutation(len(real)), count)
    invented = _perturbed(real[sources], real, rng)
    sources = np.concatenate([np.arange(len(real)), sources])
    return replace(
        split,
        held_x=np.vstack([real, invented]),
        held_y=split.train_y[sources],
        held_weights=split.row_weights(members.balance_classes)[sources],
    )


def _perturbed(rows: np.ndarray, real: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Stand-ins for new participants, each of the `rows` moved up to halfway toward a `real` one.

    Half then get noise, with and without the features' correlations. The others get some cells of
    another row, which suits skewed features better.
    """
    toward, donors, minus = real[rng.integers(len(real), size=(3, len(rows)))]
    moved = rows + rng.random((len(rows), 1), np.float32) / 2 * (toward - rows)
    noise = donors - minus + real.std(axis=0) * rng.standard_normal(rows.shape, np.float32)
    swapped = np.where(rng.random(rows.shape, np.float32) < _SWAPPED_CELLS, donors, moved)
    return np.where(rng.random((len(rows), 1)) < 0.5, moved + _NOISE * noise, swapped)


def _answers(fusion: Fusion, members: MemberTrainer, viewer: Viewer) -> np.ndarray:
    """The fusion's outputs for the held-out part of the viewer's split."""
    split = viewer.split
    blind = split.label.blind_outputs(split.train_y, split.row_weights(members.balance_classes))
    with one_core():
        total = sum(
            tempered(members.outputs(member.recipe, [viewer]), member.temperature, blind)
            for member in fusion.members
        )
    return tempered(np.divide(total, len(fusion.members)), fusion.temperature, blind)
