"""The training loop and early stopping, for any network."""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from deap_depnet.runtime.threads import raise_if_stopped
from deap_depnet.training.autograd.rows import Rows
from deap_depnet.training.jobs import CURVES
from deap_depnet.training.settings import ADAM_BETAS, ADAM_EPSILON, Training

# Asking whether every network has stopped makes the host wait for a GPU, so ask rarely there.
_EPOCHS_BETWEEN_LOOKS = {"cpu": 1, "cuda": 50}


class Learner(Protocol):
    """Networks in training. Outputs and states begin with the axes jobs × splits."""

    parameters: list[Tensor]
    masked: list[tuple[Tensor, Tensor]]  # each masked weight, and its mask

    def training_outputs(self, x: Tensor, epoch: int) -> Tensor:
        """With dropout."""

    def outputs(self, x: Tensor) -> Tensor:
        """Without dropout."""

    def state(self) -> Tensor:
        """A flat copy of all that training changes."""

    def load(self, state: Tensor) -> None: ...


class Outcome(NamedTuple):
    """The fields of `Trained`, with the jobs as a first axis."""

    logits: Tensor
    epochs: Tensor
    parameters: Tensor
    curves: Tensor


def train(learner: Learner, training: Training, rows: Rows, held: Rows, record: bool) -> Outcome:
    """Full-batch Adam. The curves are empty unless `record` asks for them."""
    optimiser = torch.optim.Adam(
        learner.parameters,
        training.learning_rate,
        ADAM_BETAS,
        ADAM_EPSILON,
        training.weight_decay,
        fused=True,
    )
    stopper = _Stopper(training, learner.state())
    shape = (*stopper.epochs.shape, training.epochs * record, len(CURVES))
    curves = torch.full(shape, torch.nan, device=rows.x.device)
    for epoch in range(1, training.epochs + 1):
        raise_if_stopped()
        outputs = learner.training_outputs(rows.x, epoch)
        loss = rows.loss(outputs)
        optimiser.zero_grad()
        loss.sum().backward()
        # A weight that starts at zero and has no gradient stays at zero, decay included.
        for weight, mask in learner.masked:
            if weight.grad is not None:
                torch.where(mask, weight.grad, weight.new_zeros(()), out=weight.grad)
        optimiser.step()
        if training.stopping == "never" and not record:
            continue
        with torch.no_grad():
            held_outputs = learner.outputs(held.x)
            accuracy, held_loss = rows.accuracy(outputs), held.loss(held_outputs)
            if record:
                figures = [loss, accuracy.float(), held_loss, held.accuracy(held_outputs).float()]
                running = stopper.running.unsqueeze(-1)
                curves[:, :, epoch - 1] = torch.stack(figures, -1).where(running, torch.nan)
            stopper.observe(epoch, learner.state(), accuracy, held_loss)
        if epoch % _EPOCHS_BETWEEN_LOOKS[rows.x.device.type] == 0 and not stopper.running.any():
            break
    if training.stopping == "never":
        stopper.keep(stopper.running, training.epochs, learner.state())
    with torch.no_grad():
        learner.load(stopper.parameters)
        logits = learner.outputs(held.x)[:, held.present]
    return Outcome(logits, stopper.epochs, stopper.parameters, curves.double())


class _Stopper:
    """Early stopping on the device: a stopped network trains on, but its weights are frozen."""

    def __init__(self, training: Training, parameters: Tensor) -> None:
        self.training = training
        self.parameters = parameters
        batch = parameters.shape[:2]
        self.running = parameters.new_ones(batch, dtype=torch.bool)
        self.epochs = parameters.new_zeros(batch, dtype=torch.int64)
        self.best_loss = parameters.new_full(batch, torch.inf)
        self.last_accuracy = parameters.new_zeros(batch)

    def keep(self, where: Tensor, epoch: int, parameters: Tensor) -> None:
        self.parameters = torch.where(where.unsqueeze(-1), parameters, self.parameters)
        self.epochs = torch.where(where, epoch, self.epochs)

    def observe(self, epoch: int, parameters: Tensor, accuracy: Tensor, held_loss: Tensor) -> None:
        training = self.training
        if training.stopping == "validation_loss":
            improved = self.running & (held_loss < self.best_loss)
            self.best_loss = torch.where(improved, held_loss, self.best_loss)
            self.keep(improved, epoch, parameters)
            self.running &= epoch - self.epochs < training.patience
        elif training.stopping == "training_accuracy":
            self.keep(self.running, epoch, parameters)
            if epoch % training.check_every == 0:
                self.running &= accuracy - self.last_accuracy > training.min_gain + 1e-9
                self.last_accuracy = accuracy
