"""The devices that the engines train on."""

import re

from deap_depnet.errors import InputError


def require_device(name: object) -> None:
    """Refuse all but the CPU and a CUDA device that works. Only CUDA loads PyTorch.

    Scaling and early stopping need float64, which Apple's "mps" lacks.
    """
    if str(name) == "cpu":
        return
    if not re.fullmatch(r"cuda(:\d+)?", str(name)):
        raise InputError(f"the device {name!r} cannot be used: choose cpu, cuda or cuda:NUMBER")
    import torch

    try:
        torch.zeros(1, device=str(name))
    except (RuntimeError, AssertionError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"the device {name!r} cannot be used: {reason}") from None
