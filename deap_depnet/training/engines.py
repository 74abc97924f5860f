"""The choice between the two engines."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, get_args

from deap_depnet.data import Label
from deap_depnet.errors import InputError, require_choice
from deap_depnet.networks import Architecture
from deap_depnet.training.devices import require_device
from deap_depnet.training.jobs import Engine, Job, Trained
from deap_depnet.training.splits import Split
from deap_depnet.training.thinning import ThinningEngine

EngineName = Literal["auto", "numba", "torch"]

ENGINES = get_args(EngineName)
# Here the layers have outgrown the cache, and PyTorch's matrix library draws level.
MOST_KERNEL_CONNECTIONS = 5_000_000


def make_engine(splits: Sequence[Split], engine: str = "auto", device: str = "cpu") -> Engine:
    """With "auto": the Numba kernel, and PyTorch for GPUs, huge networks and own modules."""
    require_engine(engine, device)
    return ThinningEngine(_Dispatcher(splits, engine if device == "cpu" else "torch", device))


def require_engine(engine: str, device: str) -> None:
    require_choice("engine", engine, ENGINES)
    if engine == "numba" and device != "cpu":
        raise InputError(f"the numba engine runs on the CPU only, not on {device!r}")
    require_device(device)


def require_trainable(job: Job, label: Label, engine: str) -> None:
    """Refuse the settings that make no sense for this label or this kind of network."""
    if job.training.balance_classes:
        label.require_classes("balance_classes")
    if job.training.stopping == "training_accuracy":
        label.require_classes("stopping by training accuracy")
    if isinstance(job.architecture, Architecture):
        return
    if engine == "numba":
        raise InputError("the numba engine cannot train your own module; leave engine as 'auto'")
    if job.training.dropout:
        raise InputError("dropout is for the built-in network; put nn.Dropout in your module")
    if job.start is not None or job.thin_to is not None:
        raise InputError("start and thin_to are for the built-in network, not for your own module")


class _Dispatcher:
    """Sends each job to its engine, which is loaded only when first needed."""

    def __init__(self, splits: Sequence[Split], choice: str, device: str) -> None:
        self.splits = splits
        self.choice = choice
        self.device = device

    @cached_property
    def numba(self) -> Engine:
        from deap_depnet.training.cpu.engine import CpuEngine

        return CpuEngine(self.splits)

    @cached_property
    def torch(self) -> Engine:
        from deap_depnet.training.torch_engine import TorchEngine

        return TorchEngine(self.splits, self.device)

    def train(
        self, jobs: Sequence[Job], *, parameters: bool = False, curves: bool = False
    ) -> list[Trained]:
        for job in jobs:
            require_trainable(job, self.splits[0].label, self.choice)
        names = [self._engine_for(job) for job in jobs]
        results = {}
        for name in set(names):
            own = [job for job, chosen in zip(jobs, names, strict=True) if chosen == name]
            results[name] = iter(
                getattr(self, name).train(own, parameters=parameters, curves=curves)
            )
        return [next(results[name]) for name in names]

    def _engine_for(self, job: Job) -> str:
        if self.choice != "auto":
            return self.choice
        network = job.architecture
        fits = isinstance(network, Architecture) and network.connections <= MOST_KERNEL_CONNECTIONS
        return "numba" if fits else "torch"
