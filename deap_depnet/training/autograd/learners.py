"""The two kinds of network that the loop trains: a batch of our own, and one user's module."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from deap_depnet.networks import Architecture
from deap_depnet.networks.masks import maskable_weights
from deap_depnet.networks.mlp import propagate
from deap_depnet.networks.modules import ModuleTemplate, flat_state, load_flat_state
from deap_depnet.training.dropout import drop_threshold, survives, unit_key
from deap_depnet.training.jobs import Job


class MlpBatch:
    """Jobs of one architecture and training, each on every split, in batched products."""

    def __init__(
        self, jobs: Sequence[Job[Architecture]], splits: int, device: torch.device
    ) -> None:
        self.architecture, self.training = jobs[0].architecture, jobs[0].training
        seeded = all(job.start is None for job in jobs)  # then one copy serves them all
        kept, starts = (
            torch.from_numpy(np.stack(np.broadcast_arrays(*rows))).to(device)
            for rows in (
                map(Job.kept, jobs),
                map(Job.starting_parameters, jobs[:1] if seeded else jobs),
            )
        )
        start = (starts * kept).expand(len(jobs), splits, -1)
        self.parameters = [part.clone().requires_grad_() for part in self._parts(start)]
        layers = len(self.architecture.shapes)
        self.weights, self.biases = self.parameters[:layers], self.parameters[layers:]
        self.masked = list(zip(self.weights, self.architecture.matrices(kept), strict=True))

    def training_outputs(self, x: Tensor, epoch: int) -> Tensor:
        dropout = partial(self._drop, epoch)
        return propagate(self.architecture, x, self.weights, self.biases, dropout)[-1]

    def outputs(self, x: Tensor) -> Tensor:
        return propagate(self.architecture, x, self.weights, self.biases)[-1]

    def state(self) -> Tensor:
        return torch.cat([tensor.detach().flatten(2) for tensor in self.parameters], dim=2)

    def load(self, state: Tensor) -> None:
        for tensor, part in zip(self.parameters, self._parts(state), strict=True):
            tensor.copy_(part)

    def _parts(self, state: Tensor) -> list[Tensor]:
        biases = [bias.unsqueeze(-2) for bias in self.architecture.biases(state)]
        return self.architecture.matrices(state) + biases

    def _drop(self, epoch: int, layer: int, outputs: Tensor) -> Tensor:
        training = self.training
        if training.dropout == 0:
            return outputs
        rows, units = (torch.arange(size, device=outputs.device) for size in outputs.shape[-2:])
        keys = unit_key(training.seed % 2**32, epoch, units + sum(self.architecture.hidden[:layer]))
        kept = survives(keys, rows.unsqueeze(-1), drop_threshold(training.dropout))
        return outputs * (kept / (1 - training.dropout))


class OwnModule:
    """One job on one split, since batch statistics must see no padding and no other split.

    Make it and train it inside `seeded`.
    """

    def __init__(self, job: Job[ModuleTemplate], kept: np.ndarray, device: torch.device) -> None:
        template = self.template = job.architecture
        self.module = template.new().to(device)
        self.parameters: list[Tensor] = [p for p in self.module.parameters() if p.requires_grad]
        masks = template.masks(kept)
        self.masked: list[tuple[Tensor, Tensor]] = [
            (weight, torch.from_numpy(masks[name]).to(device))
            for name, weight in maskable_weights(self.module).items()
            if not masks[name].all()
        ]
        with torch.no_grad():
            for weight, mask in self.masked:
                weight.masked_fill_(~mask, 0)
        self.features = torch.tensor(job.used_features(), device=device)

    def training_outputs(self, x: Tensor, epoch: int) -> Tensor:
        self.module.train()
        return self._forward(x)

    def outputs(self, x: Tensor) -> Tensor:
        if x.shape[1] == 0:  # few modules expect no rows
            return x.new_zeros(1, 1, 0, self.template.outputs)
        self.module.eval()
        return self._forward(x)

    def state(self) -> Tensor:
        return flat_state(self.module)[None, None]

    def load(self, state: Tensor) -> None:
        load_flat_state(self.module, state[0, 0])

    def _forward(self, x: Tensor) -> Tensor:
        # Always a copy, which the module may change in place.
        return self.module(x[0].where(self.features, 0))[None, None]
