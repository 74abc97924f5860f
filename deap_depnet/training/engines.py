"""The one interface of the two engines, and the choice between them."""

from collections.abc import Sequence
from typing import Protocol

from deap_depnet.errors import InputError, require_choice
from deap_depnet.training.jobs import Job, Trained
from deap_depnet.training.splits import Split

ENGINES = ("auto", "numba", "torch")


class Engine(Protocol):
    splits: Sequence[Split]

    def train(
        self, jobs: Sequence[Job], *, parameters: bool = False, curves: bool = False
    ) -> list[Trained]:
        """Train every job on every split. Safe to call from several threads."""


def make_engine(splits: Sequence[Split], engine: str = "auto", device: str = "cpu") -> Engine:
    """The Numba kernel on a CPU and PyTorch on any other device, unless `engine` names one."""
    require_choice("engine", engine, ENGINES)
    if engine == "numba" and device != "cpu":
        raise InputError(f"the numba engine runs on the CPU only, not on {device!r}")
    if engine == "torch" or device != "cpu":
        from deap_depnet.training.torch_engine import TorchEngine

        return TorchEngine(splits, device)
    from deap_depnet.training.cpu.engine import CpuEngine

    return CpuEngine(splits)
