"""Borrow PyTorch's generators so that a seed gives the same bits, and put them back."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import cuda

_generator_turn = threading.RLock()


@contextmanager
def seeded(seed: int, device: torch.device = torch.device("cpu")) -> Iterator[None]:
    """Draw as after `torch.manual_seed(seed)`, leaving the caller's generators as they were.

    A module's layers draw from the one generator that the process has, so threads take turns.
    """
    gpus = [device.index] if device.type == "cuda" else []
    with _generator_turn, torch.random.fork_rng(gpus):
        for generator in [torch.default_generator] + [cuda.default_generators[k] for k in gpus]:
            generator.manual_seed(seed % 2**64)
        yield
