"""A state as one file: a zip archive, for its checksums, of JSON and the arrays' raw bytes.

A state is made of numbers, text, arrays, Python's containers and the classes marked `stored`.
Nothing in it is pickled.
"""

import io
import json
import math
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from deap_depnet.errors import InputError
from deap_depnet.files import stamp, unstamp_any, write_atomically

VERSION = 2

Class = TypeVar("Class", bound=type)

_CONTAINERS = {"tuple": tuple, "set": set, "frozenset": frozenset, "dict": dict}
_names: dict[type, str] = {}


def stored(name: str) -> Callable[[Class], Class]:
    """Let a dataclass or named tuple be saved. Its `name` and fields are part of the format."""

    def register(kind: Class) -> Class:
        _names[kind] = name
        return kind

    return register


def write_state(path: Path, state: Any) -> None:
    # One block for all arrays: a member of the archive for each would be far slower.
    block = bytearray()
    text = json.dumps(stamp({"state": _encoded(state, block)}, "checkpoint", VERSION))
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("state.json", text)
        members.writestr("arrays.bin", block)
    write_atomically(path, archive.getvalue())


def read_state(path: Path) -> Any:
    try:
        with zipfile.ZipFile(path) as members:
            block = members.read("arrays.bin")
            text = members.read("state.json")
        content = json.loads(text, object_hook=lambda node: _decoded(node, block))
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError, OSError, RuntimeError):
        raise InputError(
            f"the checkpoint {path} is damaged; delete that file, and only its work is done again"
        ) from None
    content, version = unstamp_any(content, path, "checkpoint", VERSION)
    return content if version == 1 else content["state"]


def _encoded(value: Any, block: bytearray) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is list:
        return [_encoded(item, block) for item in value]
    if kind is dict and all(type(key) is str and key[:1] != "$" for key in value):
        return {key: _encoded(item, block) for key, item in value.items()}
    if kind in _CONTAINERS.values():
        items = list(value.items() if kind is dict else value)
        return {"$container": [kind.__name__, _encoded(items, block)]}
    if kind in _names:
        fields = value._asdict() if hasattr(value, "_asdict") else vars(value)
        return {"$class": [_names[kind], _encoded(fields, block)]}
    if isinstance(value, np.generic):
        return _encoded(value.item(), block)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        place = {"$array": [value.dtype.str, value.shape, len(block)]}
        block.extend(value.tobytes())
        return place
    raise InputError(
        f"a checkpoint holds numbers, text, arrays and containers of them, not a {kind.__name__}"
    )


def _decoded(node: dict[str, Any], block: bytes) -> Any:
    match node:
        case {"$array": [dtype, shape, offset]}:
            return np.frombuffer(block, dtype, math.prod(shape), offset).reshape(shape).copy()
        case {"$container": [name, items]}:
            return _CONTAINERS[name](items)
        case {"$class": [name, fields]}:
            return {own: kind for kind, own in _names.items()}[name](**fields)
    return node
