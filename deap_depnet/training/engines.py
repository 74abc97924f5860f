"""The choice between the two engines."""

from collections.abc import Sequence
from functools import cached_property

from deap_depnet.errors import InputError, require_choice
from deap_depnet.training.jobs import Engine, Job, Trained
from deap_depnet.training.splits import Split
from deap_depnet.training.thinning import ThinningEngine

ENGINES = ("auto", "numba", "torch")
# Here the layers have outgrown the cache, and PyTorch's matrix library draws level.
MOST_KERNEL_CONNECTIONS = 5_000_000


def make_engine(splits: Sequence[Split], engine: str = "auto", device: str = "cpu") -> Engine:
    """With "auto": the Numba kernel on a CPU, and PyTorch for other devices and huge networks."""
    require_choice("engine", engine, ENGINES)
    if engine == "numba" and device != "cpu":
        raise InputError(f"the numba engine runs on the CPU only, not on {device!r}")
    return ThinningEngine(_Dispatcher(splits, engine if device == "cpu" else "torch", device))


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
        return "torch" if job.architecture.connections > MOST_KERNEL_CONNECTIONS else "numba"
