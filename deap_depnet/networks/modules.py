"""A user's own `torch.nn.Module`: a template that stands where an `Architecture` does."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from deap_depnet.errors import InputError
from deap_depnet.genome import Layout
from deap_depnet.networks.architecture import require_few_connections
from deap_depnet.networks.masks import apply_masks, maskable_weights, require_maskable
from deap_depnet.networks.own_model import MODEL_ATTRIBUTES
from deap_depnet.networks.predicting import evaluating
from deap_depnet.networks.repeatable import seeded

_TRIAL_ROWS = 7


class ModuleTemplate:
    """`build(inputs, outputs)` makes a new module, which maps rows × inputs to rows × outputs.

    The template holds no weights, so it can be sent to other processes if `build` can. A flat
    state holds the maskable weights, then the other `parameters`, then the buffers. Its first
    `connections` entries therefore line up with a flat connection mask.
    """

    def __init__(self, build: Callable[[int, int], nn.Module], inputs: int, outputs: int) -> None:
        if isinstance(build, nn.Module) or not callable(build):
            raise InputError(
                "module must be a function (inputs, outputs) that builds a torch.nn.Module, "
                f"not a {type(build).__name__}"
            )
        self.build, self.inputs, self.outputs = build, inputs, outputs
        module = self.initial(0)
        _require_repeatable(module, self.initial(0))
        self._require_usable(module)
        self._layout = Layout({name: w.shape for name, w in maskable_weights(module).items()})
        self.connections = len(self._layout)
        self.parameters = sum(parameter.numel() for parameter in module.parameters())
        require_few_connections(self.connections)

    @cached_property
    def mask_shapes(self) -> dict[str, tuple[int, ...]]:
        """Each maskable weight's name and shape, as PyTorch has them: outputs first."""
        require_maskable(self.initial(0))
        return self._layout.shapes

    def masks(self, flat: np.ndarray) -> dict[str, np.ndarray]:
        return self._layout.decode(flat[: self.connections])

    def description(self) -> dict[str, Any]:
        """Plain values that tell this network from another."""
        module = self.initial(0)
        layers = [f"{type(layer).__name__}({layer.extra_repr()})" for layer in module.modules()]
        return {"inputs": self.inputs, "outputs": self.outputs, "layers": layers}

    def new(self) -> nn.Module:
        """A new module with all its weights, drawn from PyTorch's global generator."""
        try:
            module = self.build(self.inputs, self.outputs)
        except TypeError as error:
            raise InputError(f"module({self.inputs}, {self.outputs}) failed: {error}") from error
        if not isinstance(module, nn.Module):
            raise InputError(f"module must return a torch.nn.Module, not a {type(module).__name__}")
        if any(map(nn.parameter.is_lazy, _tensors(module))):
            self._try(module, torch.zeros(_TRIAL_ROWS, self.inputs))
        if any(map(nn.parameter.is_lazy, _tensors(module))):
            raise InputError("the module has a lazy layer that it never calls; remove the layer")
        return module

    def initial(self, seed: int) -> nn.Module:
        with seeded(seed):
            return self.new()

    def trained(self, seed: int, state: np.ndarray, mask: np.ndarray) -> nn.Module:
        """The module in a flat `state`. With any weight cut, it is pruned, to stay so."""
        module = self.initial(seed)
        load_flat_state(module, torch.tensor(state))
        return module if mask.all() else apply_masks(module, self.masks(mask))

    def _try(self, module: nn.Module, x: Tensor) -> Any:
        try:
            with evaluating(module):
                return module(x)
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(
                f"the module must take float32 rows of {self.inputs} features, but: {reason}"
            ) from error

    def _require_usable(self, module: nn.Module) -> None:
        with seeded(0):
            outputs = self._try(module, torch.randn(_TRIAL_ROWS, self.inputs))
        found = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
        if found != (_TRIAL_ROWS, self.outputs):
            raise InputError(
                f"for {_TRIAL_ROWS} rows the module must return a tensor of the shape "
                f"{(_TRIAL_ROWS, self.outputs)}, not {found}"
            )
        if outputs.min() >= 0 and (outputs.sum(1) - 1).abs().max() < 1e-6:
            raise InputError("the module must return logits, not probabilities; remove its softmax")
        if not any(parameter.requires_grad for parameter in module.parameters()):
            raise InputError("the module has no weights to train")
        if taken := [name for name in MODEL_ATTRIBUTES if hasattr(module, name)]:
            raise InputError(
                f"the trained model gets an attribute {taken[0]!r}, which the module has already; "
                "rename yours, or wrap the module in nn.Sequential"
            )


def flat_state(module: nn.Module) -> Tensor:
    """In float64, which also holds counters exactly."""
    return torch.cat([tensor.detach().flatten().double() for tensor in _tensors(module)])


def load_flat_state(module: nn.Module, state: Tensor) -> None:
    tensors = _tensors(module)
    with torch.no_grad():
        for tensor, part in zip(tensors, state.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(part.view(tensor.shape))


def _tensors(module: nn.Module) -> list[Tensor]:
    parameters = dict.fromkeys([*maskable_weights(module).values(), *module.parameters()])
    return [*parameters, *module.buffers()]


def _require_repeatable(first: nn.Module, second: nn.Module) -> None:
    """Two modules from one seed must be equal, and separate: or one fold would train another's."""
    pairs = list(zip(_tensors(first), _tensors(second), strict=False))
    if any(one is other for one, other in pairs):
        raise InputError(
            "module must build new layers at each call; to start from existing ones, "
            "return copy.deepcopy of them"
        )
    if not all(one.equal(other) for one, other in pairs):
        raise InputError(
            "module gave other initial weights for the same seed; draw them with PyTorch, "
            "not with NumPy or random"
        )
