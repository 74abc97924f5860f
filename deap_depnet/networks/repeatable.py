"""Borrow PyTorch's process-wide settings so that a seed gives the same bits, and put them back."""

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


class _ThreadCount:
    """PyTorch keeps a count for each thread, and starts a new thread with the last one set.

    A thread that arrives while another is inside would read 1, so only the first one's is kept.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.inside = 0
        self.outside = 1

    @contextmanager
    def one(self) -> Iterator[None]:
        """Use one core. Jobs share out the cores, and rounding would change with their number."""
        with self.lock:
            # Always asked, or a new thread would take its count later, over the one set here.
            count = torch.get_num_threads()
            if not self.inside:
                self.outside = count
            self.inside += 1
            torch.set_num_threads(1)
        try:
            yield
        finally:
            with self.lock:
                self.inside -= 1
                torch.set_num_threads(self.outside)


one_thread = _ThreadCount().one
