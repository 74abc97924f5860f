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
    """The content of a file of exactly this version."""
    return unstamp(_parse_json(path, kind), path, kind, version)


def read_any_json(path: Path, kind: str, newest: int) -> tuple[dict[str, Any], int]:
    """The content of a file of any version up to `newest`, and that version."""
    return unstamp_any(_parse_json(path, kind), path, kind, newest)


def _parse_json(path: Path, kind: str) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the {kind} {path}: {error.strerror}") from None
    except ValueError:
        raise InputError(f"{path} is damaged: it is not valid JSON") from None


def stamp(content: dict[str, Any], kind: str, version: int) -> dict[str, Any]:
    """Every stored file opens with its format's name and version."""
    return {"format": f"deap_depnet {kind}", "version": version, **content}


def unstamp(content: Any, path: Path, kind: str, version: int) -> dict[str, Any]:
    """Check the format's name and version, and return the rest."""
    rest, found = unstamp_any(content, path, kind, version)
    if found != version:
        raise InputError(
            f"{path} has format version {found}, and this release reads version {version}; "
            "open it with the release that wrote it"
        )
    return rest


def unstamp_any(content: Any, path: Path, kind: str, newest: int) -> tuple[dict[str, Any], int]:
    """As `unstamp`, for a reader that can migrate: the rest, and the version that it has."""
    if not isinstance(content, dict) or content.pop("format", None) != f"deap_depnet {kind}":
        raise InputError(f"{path} is not a deap_depnet {kind}")
    if (found := content.pop("version", None)) not in range(1, newest + 1):
        raise InputError(
            f"{path} has format version {found}, and this release reads up to version {newest}; "
            "upgrade deap_depnet"
        )
    return content, found
