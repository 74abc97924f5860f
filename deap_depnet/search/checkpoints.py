"""A run's folder: whose it is, and the states saved in it.

A state is JSON-like data with NumPy arrays anywhere inside. It is stored as a zip archive, for its
checksums, of the JSON and the arrays' raw bytes. Nothing in it is pickled.
"""

import io
import json
import math
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from deap_depnet.errors import InputError, listing
from deap_depnet.files import (
    PARTIAL_SUFFIX,
    read_json,
    stamp,
    unstamp,
    write_atomically,
    write_json,
)

VERSION = 1
_MANIFEST, _LOCK, _STATES = "run.json", ".lock", "checkpoints"

State = dict[str, Any]


def write_state(path: Path, state: State) -> None:
    # One block for all arrays: a member of the archive for each would be far slower.
    block = bytearray()

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise InputError(f"a checkpoint holds numbers, text and arrays, not {value!r}")
        place = {"$array": [value.dtype.str, value.shape, len(block)]}
        block.extend(value.tobytes())
        return place

    stamped = stamp(state, "checkpoint", VERSION)
    text = json.dumps(stamped, default=set_aside).encode()
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("state.json", text)
        members.writestr("arrays.bin", block)
    write_atomically(path, archive.getvalue())


def read_state(path: Path) -> State:
    def put_back(node: State) -> Any:
        if "$array" not in node:
            return node
        dtype, shape, offset = node["$array"]
        return np.frombuffer(block, dtype, math.prod(shape), offset).reshape(shape).copy()

    try:
        with zipfile.ZipFile(path) as members:
            block = members.read("arrays.bin")
            state = json.loads(members.read("state.json"), object_hook=put_back)
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError, OSError, RuntimeError):
        raise InputError(
            f"the checkpoint {path} is damaged; delete that file, and only its work is done again"
        ) from None
    return unstamp(state, path, "checkpoint", VERSION)


class RunFolder:
    """Open one with `open_run`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def load(self, name: str) -> State | None:
        path = self._file(name)
        return read_state(path) if path.exists() else None

    def save(self, name: str, state: State) -> None:
        write_state(self._file(name), state)

    def _file(self, name: str) -> Path:
        return self.path / _STATES / f"{name}.zip"


@contextmanager
def open_run(folder: str | os.PathLike[str], settings: dict[str, Any]) -> Iterator[RunFolder]:
    """Claim a new or empty folder, or return to one that was begun with the same `settings`."""
    path = Path(folder)
    settings = json.loads(json.dumps(settings, default=lambda array: array.tolist()))
    # The system frees this lock when its holder dies, however it dies.
    lock = FileLock(path / _LOCK, timeout=0)
    try:
        path.mkdir(parents=True, exist_ok=True)
        names = {entry.name for entry in path.iterdir()} - {_MANIFEST + PARTIAL_SUFFIX}
        if _MANIFEST not in names and any(not name.startswith(".") for name in names):
            raise InputError(f"{path} already holds other files; choose a new or empty folder")
        lock.acquire()
    except Timeout:
        raise InputError(f"another process is using {path}") from None
    except OSError as error:
        raise InputError(f"cannot write to {path}: {error.strerror}") from None
    try:
        if (path / _MANIFEST).exists():
            earlier = read_json(path / _MANIFEST, "run", VERSION)
            if changed := list(_differences(earlier, settings)):
                raise InputError(
                    f"{path} holds a run with another {listing(changed)}; choose another folder"
                )
        # Rewritten on a resume too, to find out now whether the folder can be written.
        write_json(path / _MANIFEST, "run", VERSION, settings)
        yield RunFolder(path)
    finally:
        lock.release()


def _differences(earlier: Any, now: Any, name: str = "") -> Iterator[str]:
    if isinstance(earlier, dict) and isinstance(now, dict):
        for key in earlier | now:
            yield from _differences(earlier.get(key), now.get(key), f"{name}.{key}".lstrip("."))
    elif earlier != now:
        yield f"{name}: {earlier}, now {now}" if len(f"{earlier}{now}") < 60 else name
