"""The PyTorch engine: many networks on many folds at once, with autograd and `torch.optim.Adam`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from deap_depnet.errors import InputError
from deap_depnet.networks import Architecture
from deap_depnet.networks.mlp import propagate
from deap_depnet.runtime.threads import raise_if_stopped
from deap_depnet.training.dropout import drop_threshold, survives, unit_key
from deap_depnet.training.jobs import CURVES, Job, Trained
from deap_depnet.training.settings import ADAM_BETAS, ADAM_EPSILON, Training
from deap_depnet.training.splits import Split

# Asking whether every network has stopped makes the host wait for the device, so ask rarely.
_EPOCHS_BETWEEN_LOOKS = 50


def usable_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"the device {name!r} cannot be used: {reason}") from None


class _Rows(NamedTuple):
    """All splits' rows, padded to one length. Padding has a share of zero."""

    x: Tensor
    y: Tensor
    shares: Tensor
    present: Tensor

    def loss(self, logits: Tensor) -> Tensor:
        labels = self.y.expand(logits.shape[:-1]).unsqueeze(-1)
        surprise = logits.logsumexp(-1) - logits.gather(-1, labels).squeeze(-1)
        return (surprise * self.shares).sum(-1)

    def accuracy(self, logits: Tensor) -> Tensor:
        right = ((logits.argmax(-1) == self.y) & self.present).sum(-1)
        return right.double() / self.present.sum(-1)


class TorchEngine:
    """Jobs with the same architecture and settings train together, in chunks that fit memory."""

    def __init__(self, splits: Sequence[Split], device: str = "cpu") -> None:
        self.device = usable_device(device)
        self.splits = splits
        self._train_rows = {
            balance: self._pad([(s.train_x, s.train_y, s.row_weights(balance)) for s in splits])
            for balance in (False, True)
        }
        self._held_rows = self._pad(
            [(s.held_x, s.held_y, np.ones(len(s.held_y), "f4") / len(s.held_y)) for s in splits]
        )

    def _pad(self, parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> _Rows:
        x, y, shares = (
            torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, arrays)), batch_first=True)
            for arrays in zip(*parts, strict=True)
        )
        return _Rows(*(tensor.to(self.device) for tensor in (x, y, shares, shares > 0)))

    def train(
        self, jobs: Sequence[Job], *, parameters: bool = False, curves: bool = False
    ) -> list[Trained]:
        alike = defaultdict(list)
        for index, job in enumerate(jobs):
            alike[job.architecture, job.training].append(index)
        done: dict[int, Trained] = {}
        for (architecture, _), indices in alike.items():
            size = self._chunk_size(architecture)
            for start in range(0, len(indices), size):
                chunk = indices[start : start + size]
                with torch.enable_grad(), _one_thread():
                    trained = self._train([jobs[index] for index in chunk], parameters, curves)
                done.update(zip(chunk, trained, strict=True))
        return [done[index] for index in range(len(jobs))]

    def _chunk_size(self, architecture: Architecture) -> int:
        if self.device.type == "cpu":
            # Batches gain nothing once they leave the cache, and a batch of one gives a result
            # that does not depend on how the population was divided among workers.
            return 1
        splits, rows = self._train_rows[False].y.shape
        activations = rows * sum(inputs + 6 * outputs for inputs, outputs in architecture.shapes)
        bytes_each = 4 * splits * (8 * architecture.parameters + activations)
        free = torch.cuda.mem_get_info(self.device)[0] if self.device.type == "cuda" else 2**31
        return max(1, free // 4 // bytes_each)

    def _train(self, jobs: list[Job], keep_parameters: bool, keep_curves: bool) -> list[Trained]:
        architecture, training = jobs[0].architecture, jobs[0].training
        train, held = self._train_rows[training.balance_classes], self._held_rows
        batch = (len(jobs), len(self.splits))
        seeded = all(job.start is None for job in jobs)  # then one copy serves them all
        kept, starts = (
            torch.from_numpy(np.stack(np.broadcast_arrays(*rows))).to(self.device)
            for rows in (
                map(Job.kept, jobs),
                map(Job.starting_parameters, jobs[:1] if seeded else jobs),
            )
        )
        start = (starts * kept).expand(*batch, -1)
        masks = architecture.matrices(kept)
        weights = [w.clone().requires_grad_() for w in architecture.matrices(start)]
        biases = [b.unsqueeze(-2).clone().requires_grad_() for b in architecture.biases(start)]
        optimiser = torch.optim.Adam(
            weights + biases,
            training.learning_rate,
            ADAM_BETAS,
            ADAM_EPSILON,
            training.weight_decay,
            fused=True,
        )

        def flat() -> Tensor:
            return torch.cat([tensor.detach().flatten(2) for tensor in weights + biases], dim=2)

        stopper = _Stopper(training, flat())
        curves = torch.full((*batch, training.epochs * keep_curves, len(CURVES)), torch.nan)
        curves = curves.to(self.device)
        for epoch in range(1, training.epochs + 1):
            raise_if_stopped()
            dropout = _dropout(architecture, training, epoch)
            logits = propagate(architecture, train.x, weights, biases, dropout)[-1]
            loss = train.loss(logits)
            optimiser.zero_grad()
            loss.sum().backward()
            # A weight that starts at zero and has no gradient stays at zero, decay included.
            for weight, mask in zip(weights, masks, strict=True):
                torch.where(mask, weight.grad, weight.new_zeros(()), out=weight.grad)
            optimiser.step()
            if training.stopping == "never" and not keep_curves:
                continue
            with torch.no_grad():
                held_logits = propagate(architecture, held.x, weights, biases)[-1]
                accuracy, held_loss = train.accuracy(logits), held.loss(held_logits)
                if keep_curves:
                    figures = [
                        loss,
                        accuracy.float(),
                        held_loss,
                        held.accuracy(held_logits).float(),
                    ]
                    running = stopper.running.unsqueeze(-1)
                    curves[:, :, epoch - 1] = torch.stack(figures, -1).where(running, torch.nan)
                stopper.observe(epoch, flat(), accuracy, held_loss)
            if epoch % _EPOCHS_BETWEEN_LOOKS == 0 and not stopper.running.any():
                break
        if training.stopping == "never":
            stopper.keep(stopper.running, training.epochs, flat())

        final = stopper.parameters
        final_biases = [bias.unsqueeze(-2) for bias in architecture.biases(final)]
        logits = propagate(architecture, held.x, architecture.matrices(final), final_biases)[-1]
        fields = (
            logits[:, held.present],
            stopper.epochs,
            final if keep_parameters else final[:, :0],
            curves.double() if keep_curves else curves[:, :0],
        )
        return [Trained(*row) for row in zip(*(f.cpu().numpy() for f in fields), strict=True)]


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


@contextmanager
def _one_thread() -> Iterator[None]:
    """Cores are shared out among jobs, and rounding would change with the number of threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _dropout(architecture: Architecture, training: Training, epoch: int) -> Any:
    def drop(layer: int, outputs: Tensor) -> Tensor:
        if training.dropout == 0:
            return outputs
        rows, units = (torch.arange(size, device=outputs.device) for size in outputs.shape[-2:])
        keys = unit_key(training.seed % 2**32, epoch, units + sum(architecture.hidden[:layer]))
        kept = survives(keys, rows.unsqueeze(-1), drop_threshold(training.dropout))
        return outputs * (kept / (1 - training.dropout))

    return drop
