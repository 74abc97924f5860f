"""A run's folder: whose it is, and the states saved in it."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from deap_depnet.errors import InputError, listing
from deap_depnet.files import PARTIAL_SUFFIX, read_any_json, read_json, write_atomically, write_json
from deap_depnet.runtime.identity import describe, differences
from deap_depnet.runtime.locks import locked
from deap_depnet.runtime.states import VERSION, read_state, write_state

SAVE_EVERY_SECONDS = 2.0
_MANIFEST, _STATES, _VERSION_1 = "run.json", "checkpoints", "version-1"

Identity = dict[str, Any]


@dataclass(frozen=True)
class Store:
    """The states of one run, or of the part of it that `prefix` names. See `open_store`."""

    folder: Path
    prefix: str = ""

    def part(self, name: str) -> "Store":
        """A place for one of several jobs in a run, to pass as its `checkpoint`."""
        return replace(self, prefix=f"{self.prefix}{name}-")

    def load(self, name: str) -> Any:
        """The state saved under `name`, or None."""
        return _read(self.folder / _STATES / f"{self.prefix}{name}.zip")

    def save(self, name: str, state: Any) -> None:
        write_state(self.folder / _STATES / f"{self.prefix}{name}.zip", state)

    @property
    def has_version_1(self) -> bool:
        """Whether the run was begun in version 1 of the format."""
        return (self.folder / _VERSION_1).exists()

    def version_1(self, name: str) -> Any:
        """What version 1 of the format saved under `name`, or None."""
        return _read(self.folder / _VERSION_1 / f"{name}.zip")

    def version_1_identity(self) -> Identity:
        return read_json(self.folder / _VERSION_1 / _MANIFEST, "run", 1)


Checkpoint = str | os.PathLike[str] | Store | None


@contextmanager
def open_store(
    where: Checkpoint,
    identity: Identity,
    from_version_1: Callable[[Identity], Identity] = dict,
) -> Iterator[Store | None]:
    """Claim a new folder or part of a store, or return to one with the same `identity`.

    `from_version_1` restates an identity of that version in today's terms. What it leaves out
    is not compared.
    """
    if where is None:
        yield None
        return
    identity = describe(identity)
    with ExitStack() as stack:
        if isinstance(where, Store):
            store, manifest = where, where.folder / _STATES / f"{where.prefix}{_MANIFEST}"
        else:
            store, manifest = Store(Path(where)), Path(where, _MANIFEST)
            _require_unused(store.folder)
            stack.enter_context(locked(store.folder / ".lock", wait=False))
        earlier, version = identity, VERSION
        if manifest.exists():
            earlier, version = read_any_json(manifest, "run", VERSION)
        if version == 1:
            require_same(store.folder, from_version_1(earlier), identity, whole=False)
            _set_version_1_aside(store.folder)
        else:
            require_same(store.folder, earlier, identity)
        # Rewritten on a resume too, to find out now whether the folder can be written.
        write_json(manifest, "run", VERSION, identity)
        yield store


def require_same(folder: Path, earlier: Identity, now: Identity, whole: bool = True) -> None:
    if changed := list(differences(earlier, now, whole)):
        raise InputError(
            f"{folder} holds a run with another {listing(changed)}; choose another folder"
        )


def _read(path: Path) -> Any:
    return read_state(path) if path.exists() else None


def _require_unused(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = {entry.name for entry in folder.iterdir()} - {_MANIFEST + PARTIAL_SUFFIX}
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    if _MANIFEST not in names and any(not name.startswith(".") for name in names):
        raise InputError(f"{folder} already holds other files; choose a new or empty folder")


def _set_version_1_aside(folder: Path) -> None:
    if (folder / _STATES).exists():
        (folder / _STATES).rename(folder / _VERSION_1)
    for path in filter(Path.exists, (folder / _MANIFEST, folder / "settings.toml")):
        write_atomically(folder / _VERSION_1 / path.name, path.read_bytes())
    print(
        f"Release 0.1.0 began this run, and its files are now in {folder / _VERSION_1}; work that "
        "today's procedure would repeat is reused, and the rest is redone.",
        file=sys.stderr,
    )
