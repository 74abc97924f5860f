"""Writing files so that a crash or a full disk never leaves half of one."""

import json
import os
from pathlib import Path
from typing import Any

from deap_depnet.errors import InputError

PARTIAL_SUFFIX = ".partial"


def write_atomically(path: Path, content: bytes | str) -> None:
    partial = path.with_name(path.name + PARTIAL_SUFFIX)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if os.path.lexists(partial):
            partial.unlink()
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def write_json(path: Path, kind: str, version: int, content: dict[str, Any]) -> None:
    stamped = stamp(content, kind, version)
    text = json.dumps(stamped, indent=2, allow_nan=False, default=lambda array: array.tolist())
    write_atomically(path, text + "\n")


def read_json(path: Path, kind: str, version: int) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the {kind} {path}: {error.strerror}") from None
    except ValueError:
        raise InputError(f"{path} is damaged: it is not valid JSON") from None
    return unstamp(content, path, kind, version)


def stamp(content: dict[str, Any], kind: str, version: int) -> dict[str, Any]:
    """Every stored file opens with its format's name and version."""
    return {"format": f"deap_depnet {kind}", "version": version, **content}


def unstamp(content: Any, path: Path, kind: str, version: int) -> dict[str, Any]:
    """Check the format's name and version, and return the rest."""
    if not isinstance(content, dict) or content.pop("format", None) != f"deap_depnet {kind}":
        raise InputError(f"{path} is not a deap_depnet {kind}")
    if (found := content.pop("version", None)) != version:
        raise InputError(
            f"{path} has format version {found}, and this release reads version {version}; "
            "upgrade deap_depnet"
        )
    return content
