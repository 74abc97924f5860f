"""The PyTorch engine: autograd and `torch.optim.Adam`, for GPUs, huge networks and own modules."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import torch

from deap_depnet.networks import Architecture
from deap_depnet.networks.modules import ModuleTemplate
from deap_depnet.networks.repeatable import seeded
from deap_depnet.runtime.cores import one_core
from deap_depnet.training.autograd import loop
from deap_depnet.training.autograd.learners import MlpBatch, OwnModule
from deap_depnet.training.autograd.rows import held_rows, training_rows
from deap_depnet.training.devices import require_device
from deap_depnet.training.jobs import Job, Trained
from deap_depnet.training.splits import Split

# The most that one batch should take on a GPU. It is fixed because the size of a batch decides
# how sums are rounded, so a result would otherwise depend on what else is using the device.
GPU_BUDGET_BYTES = 2**31
# A process's threads take turns on a GPU, so that they share the one budget.
_gpu_turn = threading.Lock()


class TorchEngine:
    """Jobs with the same architecture and settings train together, in batches on a GPU."""

    def __init__(self, splits: Sequence[Split], device: str = "cpu") -> None:
        require_device(device)
        self.device = torch.empty(0, device=device).device  # with its number
        self.splits = splits
        self._train_rows = {
            balance: training_rows(splits, balance, self.device) for balance in (False, True)
        }
        self._held_rows = held_rows(splits, self.device)

    def train(
        self, jobs: Sequence[Job], *, parameters: bool = False, curves: bool = False
    ) -> list[Trained]:
        alike = defaultdict(list)
        for index, job in enumerate(jobs):
            alike[job.architecture, job.training].append(index)
        done: dict[int, Trained] = {}
        for (network, _), indices in alike.items():
            size = self._batch_size(network)
            for start in range(0, len(indices), size):
                batch = indices[start : start + size]
                with nullcontext() if self._on_cpu() else _gpu_turn:
                    trained = self._train([jobs[index] for index in batch], parameters, curves)
                done.update(zip(batch, trained, strict=True))
        return [done[index] for index in range(len(jobs))]

    def _on_cpu(self) -> bool:
        return self.device.type == "cpu"

    def _batch_size(self, network: Architecture | ModuleTemplate) -> int:
        # On a CPU, batches gain nothing once they leave the cache, and a batch of one gives a
        # result that does not depend on how the population was divided among workers.
        if self._on_cpu() or isinstance(network, ModuleTemplate):
            return 1
        splits, rows = self._train_rows[False].y.shape
        activations = rows * sum(inputs + 6 * outputs for inputs, outputs in network.shapes)
        bytes_each = 4 * splits * (8 * network.parameters + activations)
        return max(1, GPU_BUDGET_BYTES // bytes_each)

    def _train(self, jobs: list[Job], keep_parameters: bool, keep_curves: bool) -> list[Trained]:
        with torch.enable_grad(), one_core():
            if isinstance(jobs[0].architecture, ModuleTemplate):
                logits, epochs, parameters, curves = self._train_module(jobs[0], keep_curves)
            else:
                logits, epochs, parameters, curves = self._train_batch(jobs, keep_curves)
        fields = (
            logits,
            epochs,
            parameters if keep_parameters else parameters[:, :0].clone(),
            curves if keep_curves else curves[:, :0],
        )
        return [Trained(*row) for row in zip(*(f.cpu().numpy() for f in fields), strict=True)]

    def _train_batch(self, jobs: list[Job[Architecture]], record: bool) -> loop.Outcome:
        training = jobs[0].training
        learner = MlpBatch(jobs, len(self.splits), self.device)
        rows = self._train_rows[training.balance_classes]
        return loop.train(learner, training, rows, self._held_rows, record)

    def _train_module(self, job: Job[ModuleTemplate], record: bool) -> loop.Outcome:
        rows, held = self._train_rows[job.training.balance_classes], self._held_rows
        kept = np.broadcast_to(job.kept(), (len(self.splits), job.architecture.parameters))
        outcomes = []
        for k in range(len(self.splits)):
            with seeded(job.training.seed, self.device):
                learner = OwnModule(job, kept[k], self.device)
                outcomes.append(
                    loop.train(learner, job.training, rows.of_split(k), held.of_split(k), record)
                )
        return loop.Outcome(*(torch.cat(parts, dim=1) for parts in zip(*outcomes, strict=True)))
