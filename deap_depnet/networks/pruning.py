"""Distinctiveness pruning: remove hidden units that do the same as another, or the opposite."""

from typing import Any, NamedTuple

import numpy as np

from deap_depnet.errors import InputError, require_between, require_choice
from deap_depnet.networks.editing import Editor
from deap_depnet.networks.mlp import MaskedMLP

__all__ = ["Merge", "prune"]

_CONSTANT_RANGE = 1e-6


class Merge(NamedTuple):
    """One step of `prune`. Units keep their old numbers.

    Attributes:
        layer: The hidden layer, from 0.
        reason: "constant", "similar" or "opposite".
        removed: The units that went.
        into: The unit that took over their effect, if one did.
        angle: The angle between the pair, in degrees.
    """

    layer: int
    reason: str
    removed: tuple[int, ...]
    into: int | None = None
    angle: float | None = None


def angles(vectors: np.ndarray) -> np.ndarray:
    """Degrees between every two rows. A zero vector is at right angles to all."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    units = vectors / np.where(lengths > 0, lengths, 1)
    return np.degrees(np.arccos(np.einsum("ik,jk->ij", units, units).clip(-1, 1)))


def activation_vectors(outputs: np.ndarray, activation: str) -> np.ndarray:
    """One row for each unit, from outputs of rows × units. Sigmoids are centred at 0.5."""
    return outputs.T.astype(np.float64) - (0.5 if activation == "sigmoid" else 0)


def prune(
    model: MaskedMLP,
    X: Any = None,
    groups: Any = None,
    *,
    by: str = "activations",
    layer: int | None = None,
    similar: float = 15,
    opposite: float = 165,
    remove_both: bool = False,
) -> tuple[MaskedMLP, list[Merge]]:
    """A smaller copy of a model, and the record of what was removed.

    Each hidden unit is a vector. Of two that point the same way or opposite ways, one stays and
    takes over the other's effect. The most extreme pairs go first, and one unit always remains.

    Args:
        model: The trained network.
        X: Its training rows. With them, units whose output is constant go too.
        groups: Their participants, if the model `needs_groups`.
        by: A unit's vector is its "activations" on `X`, or its outgoing "weights".
        layer: One hidden layer, from 0. By default each in turn.
        similar: Units less than so many degrees apart do the same.
        opposite: Units more than so many degrees apart do the opposite.
        remove_both: Remove both of an opposite pair, as the papers do. It changes the outputs.
    """
    require_choice("by", by, ("activations", "weights"))
    require_between("similar", similar, 0, 90)
    require_between("opposite", opposite, 90, 180)
    layers = range(len(model.architecture.hidden))
    if by == "activations" and X is None:
        raise InputError("pruning by activations needs the training rows X")
    if layer is not None and layer not in layers:
        raise InputError(f"the model has {len(layers)} hidden layers, so no layer {layer}")

    record: list[Merge] = []
    for hidden in layers if layer is None else [layer]:
        editor, activation = Editor(model), model.architecture.activations[hidden]
        if X is not None:
            outputs = model.evaluate_layers(X, groups)[hidden]
            record += _fold_constants(editor, hidden, outputs)
        if by == "activations":
            vectors = activation_vectors(outputs, activation)
        else:
            vectors = np.hstack([editor.weights[link] for link in editor.links_from(hidden + 1)])
        # ReLU units differ by a scale, which their activations show and their weights do not.
        scaled = activation == "relu" and by == "activations"
        sizes = np.linalg.norm(vectors, axis=1) if scaled else np.ones(len(vectors))
        alive = editor.alive[hidden + 1]
        for first, second, angle in _extreme_pairs(angles(vectors), similar, opposite):
            if not (alive[first] and alive[second]):
                continue
            if angle < similar:
                editor.remove(hidden + 1, second, heir=first, factor=sizes[second] / sizes[first])
                record.append(Merge(hidden, "similar", (second,), first, angle))
            elif remove_both and alive.sum() > 2:
                editor.remove(hidden + 1, first)
                editor.remove(hidden + 1, second)
                record.append(Merge(hidden, "opposite", (first, second), None, angle))
            elif activation != "relu":
                # The opposite of h is 1 - h for a sigmoid and -h for tanh. ReLU has none.
                editor.remove(hidden + 1, second, activation == "sigmoid", first, factor=-1)
                record.append(Merge(hidden, "opposite", (second,), first, angle))
        model = editor.build()
    return model, record


def _fold_constants(editor: Editor, hidden: int, outputs: np.ndarray) -> list[Merge]:
    constant = np.flatnonzero(np.ptp(outputs, axis=0) < _CONSTANT_RANGE).tolist()
    constant = constant[: outputs.shape[1] - 1]
    for unit in constant:
        editor.remove(hidden + 1, unit, float(outputs[:, unit].mean()))
    return [Merge(hidden, "constant", (unit,)) for unit in constant]


def _extreme_pairs(
    between: np.ndarray, similar: float, opposite: float
) -> list[tuple[int, int, float]]:
    pairs = np.argwhere(np.triu((between < similar) | (between > opposite), k=1)).tolist()
    found = [(first, second, float(between[first, second])) for first, second in pairs]
    return sorted(found, key=lambda pair: min(pair[2], 180 - pair[2]))
