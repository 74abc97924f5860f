"""Settings to and from TOML. A table in the file is a class of settings, and a key is its field."""

import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from deap_depnet.errors import InputError
from deap_depnet.files import stamp, unstamp_any, write_atomically
from deap_depnet.validation import Checked

VERSION = 2
_STAMP = stamp({}, "settings", VERSION)


def read_settings(path: Path) -> dict[str, Any]:
    """The file's tables. One written by hand needs no version, and [record] is only a note."""
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from None
    content.pop("record", None)
    tables, version = unstamp_any(_STAMP | content, path, "settings", VERSION)
    if version == 1:
        from deap_depnet.study.migration import migrate_settings

        return migrate_settings(tables)
    return tables


def write_settings(path: Path, tables: dict[str, Any]) -> None:
    write_atomically(path, tomli_w.dumps(_STAMP | tables))


def as_tables(settings: Checked, outer: bool = True) -> dict[str, Any]:
    """Leaves out what TOML cannot say (None), and inner seeds, which follow the outer one."""
    return {
        key: as_tables(value, outer=False) if isinstance(value, Checked) else value
        for key, value in vars(settings).items()
        if value is not None and (outer or key != "seed")
    }
