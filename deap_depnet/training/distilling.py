"""Teach one small network to answer as several do together."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from deap_depnet.networks import Architecture
from deap_depnet.training.calibration import Judge
from deap_depnet.training.engines import make_engine
from deap_depnet.training.jobs import Job
from deap_depnet.training.members import MemberTrainer
from deap_depnet.training.recipes import Fusion
from deap_depnet.training.views import Viewer

if TYPE_CHECKING:
    from deap_depnet.networks.mlp import MaskedMLP

NOISE = 0.3
SOFTENING = 2.0


def distil(
    fusion: Fusion, members: MemberTrainer, student: Job[Architecture], invented_rows: int
) -> "MaskedMLP":
    """Train the members on all rows, and then the `student` to give their calibrated answers.

    The members differ in depth, activations and view, and together are many times too large, so
    they cannot be laid side by side in one network.
    """
    from deap_depnet.networks.editing import shrink

    trainer, judge, real = members.trainer, members.judge, members.all_rows.split
    label = trainer.data.label
    invented, sources = _invent(
        real.train_x, invented_rows, np.random.default_rng([trainer.seed, 2])
    )
    rows = np.vstack([real.train_x, invented])
    sources = np.concatenate([np.arange(len(real.train_x)), sources])
    asked = replace(real, held_x=rows, held_y=real.train_y[sources], held_weights=None)
    viewer = Viewer(asked, trainer.data.groups)
    mean = sum(
        judge.tempered(members.outputs(member.recipe, [viewer]), member.temperature)
        for member in fusion.members
    ) / len(fusion.members)
    answers = judge.tempered(mean, fusion.temperature)

    # The members were chosen for the few rows of the search. Where there are many more, the labels
    # themselves can teach a small network more than they can.
    trust = np.ones((len(rows), 1))
    trust[: len(real.train_x)] = members.searched_share
    truth = label.aims(asked.held_y)
    # Softer answers tell more about the classes that lose.
    softening = 1 + (SOFTENING - 1) * members.searched_share
    lessons, aims = (
        trust * label.estimates(answers / temperature) + (1 - trust) * truth
        for temperature in (softening, 1)
    )
    weights = real.row_weights(members.balance_classes)[sources].astype(np.float64)
    lesson = replace(
        asked,
        train_x=rows,
        train_y=asked.held_y,
        train_targets=lessons.astype(np.float32),
        train_weights=weights,
    )
    features = np.isin(np.arange(rows.shape[1]), viewer.best_features(fusion.features))
    student = replace(student, features=features)
    engine = make_engine([lesson], trainer.engine, trainer.device)
    (trained,) = engine.train([student], parameters=True)

    # This undoes the softening, and allows for what the student was too small to learn.
    examiner = Judge(label, aims, weights / weights.sum(), np.zeros(label.outputs))
    temperature = examiner.best_temperature(trained.logits)
    network, parameters = student.architecture, trained.parameters[0]
    for last in (network.matrices(parameters)[-1], network.biases(parameters)[-1]):
        last /= temperature
    return shrink(trainer.model(student, parameters))


def _invent(
    real: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Rows that show how the members judge new participants, and the real row behind each.

    Each is a real row moved up to halfway toward another, with some noise.
    """
    sources = np.resize(rng.permutation(len(real)), count)
    others = real[rng.integers(len(real), size=count)]
    steps = rng.random((count, 1), dtype=np.float32) / 2
    noise = NOISE * real.std(axis=0) * rng.standard_normal(others.shape, dtype=np.float32)
    return real[sources] + steps * (others - real[sources]) + noise, sources
