"""Settings to and from TOML. A table in the file is a dataclass, and a key is one of its fields."""

import difflib
import tomllib
from dataclasses import asdict, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import tomli_w

from deap_depnet.errors import InputError
from deap_depnet.files import stamp, unstamp, write_atomically

VERSION = 1
_STAMP = stamp({}, "settings", VERSION)

Fields = TypeVar("Fields")


def read_settings(path: Path) -> dict[str, Any]:
    """The file's tables. One written by hand needs no version, and [record] is only a note."""
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from None
    content.pop("record", None)
    return unstamp(_STAMP | content, path, "settings", VERSION)


def write_settings(path: Path, tables: dict[str, Any]) -> None:
    write_atomically(path, tomli_w.dumps(_STAMP | tables))


def as_tables(settings: Any) -> dict[str, Any]:
    """Leaves out what TOML cannot say (None), and inner seeds, which follow the outer one."""

    def clean(table: dict[str, Any], top: bool) -> dict[str, Any]:
        return {
            key: clean(value, False) if isinstance(value, dict) else value
            for key, value in table.items()
            if value is not None and (top or key != "seed")
        }

    return clean(asdict(settings), True)


def updated(defaults: Fields, changes: Any, section: str = "") -> Fields:
    """A copy of a dataclass with nested `changes`. None means no change."""
    base: Any = defaults
    if not isinstance(changes, dict):
        raise InputError(f"the setting {section.rstrip('.')} must be a [table]")
    names = [field.name for field in fields(base) if not section or field.name != "seed"]
    values: dict[str, Any] = {}
    for key, value in changes.items():
        if key not in names:
            close = difflib.get_close_matches(key, names, n=1)
            hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(names)}"
            raise InputError(f"there is no setting {section}{key}; {hint}")
        old = getattr(base, key)
        if is_dataclass(old):
            values[key] = updated(old, value, f"{section}{key}.")
        elif isinstance(old, bool) and not isinstance(value, bool | None):
            raise InputError(f"the setting {section}{key} must be true or false, not {value!r}")
        elif value is not None:
            values[key] = tuple(value) if isinstance(value, list) else value
    return replace(base, **values)
