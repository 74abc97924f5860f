"""What makes a piece of work the same as another, in a form that can be stored and compared."""

import dis
import hashlib
import inspect
import json
import math
import sysconfig
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numpy as np

# A function from these places is known by its name. Any other is the user's, and may be edited.
_LIBRARIES = (*map(sysconfig.get_path, ("stdlib", "purelib")), str(Path(__file__).parents[1]))
_CONSTANTS = (bool, int, float, str, tuple, FunctionType, partial)


def describe(value: Any, within: tuple[int, ...] = ()) -> Any:
    """Settings, estimators or functions as JSON values. `within` guards against cycles."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value
    if id(value) in within:
        return "itself"
    inner = partial(describe, within=(*within, id(value)))
    if isinstance(value, np.ndarray):
        return inner(value.tolist()) if value.dtype.hasobject else _hash(value.tobytes())
    if isinstance(value, list | tuple | range):
        return list(map(inner, value))
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if isinstance(value, Mapping):
        return {str(key): inner(item) for key, item in value.items()}
    if isinstance(value, type) or inspect.isbuiltin(value) or inspect.ismodule(value):
        return value.__name__
    if isinstance(value, partial):
        return inner({"function": value.func, "arguments": value.args, **value.keywords})
    if inspect.ismethod(value):
        return inner({"function": value.__func__, "of": value.__self__})
    if inspect.isfunction(value):
        return inner(_function_parts(value))
    if hasattr(value, "digest"):
        return value.digest()
    return inner({"class": type(value), **_object_parts(value)})


def digest(value: Any) -> str:
    """A short name for what `describe` says."""
    return _hash(json.dumps(describe(value)).encode())


def differences(earlier: Any, now: Any, whole: bool = True, name: str = "") -> Iterator[str]:
    """Name each place where two descriptions differ. Unless `whole`, `earlier` may omit keys."""
    if isinstance(earlier, dict) and isinstance(now, dict):
        for key in (earlier | now) if whole else earlier:
            place = f"{name}.{key}".lstrip(".")
            yield from differences(earlier.get(key), now.get(key), whole, place)
    elif earlier != now:
        yield f"{name}: {earlier}, now {now}" if len(f"{earlier}{now}") < 60 else name


def _object_parts(value: Any) -> dict[str, Any]:
    if hasattr(value, "get_params"):
        parameters = value.get_params(deep=False)
        return {name: own for name, own in parameters.items() if name not in ("n_jobs", "verbose")}
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return {name: own for name, own in getattr(value, "__dict__", {}).items() if name[0] != "_"}


def _function_parts(function: FunctionType) -> dict[str, Any]:
    """Its name and code, and the settings that it reads from around it."""
    code = function.__code__
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    around = dict(zip(code.co_freevars, cells, strict=True))
    parts: dict[str, Any] = {"name": function.__name__}
    if not code.co_filename.startswith(_LIBRARIES):
        blocks = list(_code_blocks(code))
        names = [name for block in blocks for name in block.co_names]
        literals = [own for block in blocks for own in block.co_consts if not inspect.iscode(own)]
        parts["code"] = digest([[block.co_code.hex() for block in blocks], names, literals])
        parts["defaults"] = [function.__defaults__, function.__kwdefaults__]
        around |= {
            name: function.__globals__[name] for name in names if name in function.__globals__
        }
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("STORE_DEREF", "STORE_GLOBAL"):
                around.pop(instruction.argval, None)  # a counter, say
    # A list or an object in lower case is more likely a record of progress than a setting.
    return parts | {
        name: own for name, own in around.items() if name.isupper() or isinstance(own, _CONSTANTS)
    }


def _code_blocks(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in filter(inspect.iscode, code.co_consts):
        yield from _code_blocks(constant)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
