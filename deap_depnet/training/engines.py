"""The choice between the two engines."""

from collections.abc import Sequence

from deap_depnet.errors import InputError, require_choice
from deap_depnet.training.jobs import Engine
from deap_depnet.training.splits import Split
from deap_depnet.training.thinning import ThinningEngine

ENGINES = ("auto", "numba", "torch")


def make_engine(splits: Sequence[Split], engine: str = "auto", device: str = "cpu") -> Engine:
    """The Numba kernel on a CPU and PyTorch on any other device, unless `engine` names one."""
    require_choice("engine", engine, ENGINES)
    if engine == "numba" and device != "cpu":
        raise InputError(f"the numba engine runs on the CPU only, not on {device!r}")
    if engine == "torch" or device != "cpu":
        from deap_depnet.training.torch_engine import TorchEngine

        return ThinningEngine(TorchEngine(splits, device))
    from deap_depnet.training.cpu.engine import CpuEngine

    return ThinningEngine(CpuEngine(splits))
