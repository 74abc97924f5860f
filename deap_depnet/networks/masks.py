"""Which weights of any `torch.nn.Module` a chromosome covers, and how masks are put on them."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import prune

from deap_depnet.errors import InputError, listing

AnyModule = TypeVar("AnyModule", bound=nn.Module)

MASKABLE_LAYERS = (
    nn.Linear,
    nn.Conv1d,
    nn.Conv2d,
    nn.Conv3d,
    nn.ConvTranspose1d,
    nn.ConvTranspose2d,
    nn.ConvTranspose3d,
)


def maskable_weights(module: nn.Module) -> dict[str, nn.Parameter]:
    """The linear and convolutional weights by name. A tied weight has only its first name."""
    found: dict[nn.Parameter, str] = {}
    for name, layer in _maskable_layers(module).items():
        if (weight := _stored_weight(layer)) is not None:
            found.setdefault(weight, name)
    return {name: weight for weight, name in found.items()}


def require_maskable(module: nn.Module) -> None:
    layers = _maskable_layers(module)
    if not layers:
        raise InputError("the module has no linear or convolutional layer to mask")
    if computed := [name for name, layer in layers.items() if _stored_weight(layer) is None]:
        raise InputError(
            f"{listing(computed)} cannot be masked, being computed from other weights as by "
            "weight_norm; use plain layers"
        )
    if any(map(nn.parameter.is_lazy, module.parameters())):
        raise InputError("the module's lazy layers have no weights yet; call it once first")


def apply_masks(module: AnyModule, masks: Mapping[str, Any]) -> AnyModule:
    """Put evolved masks on `module`, in place, with `torch.nn.utils.prune`, and return it.

    `masks` is what a structure toolbox's `decode` gives. With `module=`, it maps weights' names to
    masks of their shapes, and a weight left out stays whole. Otherwise it has the matrices "C1",
    "C2", ... (inputs × outputs), which go on the module's linear layers in order.

    Masked weights stay zero in further training. `prune.remove` makes a layer plain again.
    """
    if not isinstance(masks, Mapping):
        raise InputError(
            "masks must map names to masks, as decode of a structure_toolbox does; "
            "to use chosen features, select those columns"
        )
    require_maskable(module)
    weights = maskable_weights(module)
    named = _by_weight_name(masks, list(weights))
    for name, mask in named.items():
        if mask.shape != weights[name].shape:
            raise InputError(
                f"the weight {name!r} has the shape {tuple(weights[name].shape)}, "
                f"but its mask has {mask.shape}"
            )
        if not np.isin(mask, (0, 1)).all():
            raise InputError(f"the mask of {name!r} must hold only booleans, or zeros and ones")

    tensors = {
        weights[name]: torch.tensor(mask.astype(bool), device=weights[name].device)
        for name, mask in named.items()
    }
    # Without gradients, or the masked weights would keep the module from being copied.
    with torch.no_grad():
        for layer in module.modules():
            # Any layer, since an embedding may be tied to a linear weight.
            if (weight := _stored_weight(layer)) in tensors:
                prune.custom_from_mask(layer, "weight", tensors[weight])
                weight.masked_fill_(~tensors[weight], 0)
    module.register_forward_pre_hook(_refresh_weights)
    return module


def _maskable_layers(module: nn.Module) -> dict[str, nn.Module]:
    return {
        f"{name}.weight".removeprefix("."): layer
        for name, layer in module.named_modules()
        if isinstance(layer, MASKABLE_LAYERS)
    }


def _stored_weight(layer: nn.Module) -> nn.Parameter | None:
    """None unless a parameter holds the weight. PyTorch renames one that it has pruned."""
    name = "weight_orig" if hasattr(layer, "weight_mask") else "weight"
    return dict(layer.named_parameters(recurse=False)).get(name)


def _by_weight_name(masks: Mapping[str, Any], names: list[str]) -> dict[str, np.ndarray]:
    matrices = [f"C{k}" for k in range(1, len(names) + 1)]
    if set(masks) == set(matrices):
        return {name: np.asarray(masks[key]).T for name, key in zip(names, matrices, strict=True)}
    if not set(masks) <= set(names):
        raise InputError(
            f"the masks are for {listing(masks)}, but the module's weights are {listing(names)}"
        )
    return {name: np.asarray(mask) for name, mask in masks.items()}


def _refresh_weights(module: nn.Module, _: tuple[Tensor, ...]) -> None:
    """PyTorch masks a weight when its layer is called, but attention reads one with no call."""
    layer: Any
    for layer in module.modules():
        if hasattr(layer, "weight_mask"):
            layer.weight = layer.weight_orig * layer.weight_mask
