"""A setting is declared once, by its annotation, and checked against that by pydantic."""

import difflib
import inspect
from collections.abc import Callable, Collection, Mapping
from functools import cache, wraps
from typing import Annotated, Any, ParamSpec, TypeVar, get_type_hints

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from deap_depnet.errors import InputError

Whole = Annotated[int, Field(ge=0)]
Count = Annotated[int, Field(ge=1)]
Several = Annotated[int, Field(ge=2)]
Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_STRICT = ConfigDict(strict=True, arbitrary_types_allowed=True)


class Checked:
    """The base of a frozen dataclass of settings. Lists become tuples, so it can be hashed."""

    def __post_init__(self) -> None:
        vars(self).update(checked_values(type(self), vars(self)))


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Check the arguments of every call against the function's annotations."""
    signature = inspect.signature(function)

    @wraps(function)
    def check_and_call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        require_known(kwargs, signature.parameters)
        call = signature.bind(*args, **kwargs)
        call.arguments.update(checked_values(function, call.arguments))
        return function(*call.args, **call.kwargs)

    return check_and_call


def checked_values(declarer: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """The `values`, each checked against its annotation in a class or function."""
    return {name: _checked_value(declarer, name, value) for name, value in values.items()}


def require_known(names: Collection[str], known: Collection[str], section: str = "") -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, list(known), n=1)
            hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(known)}"
            raise InputError(f"there is no setting {section}{name}; {hint}")


def updated(settings: Result, changes: Any, section: str = "") -> Result:
    """A copy of some settings with the nested `changes` of a TOML file. None means no change."""
    if not isinstance(changes, dict):
        raise InputError(f"the setting {section.rstrip('.')} must be a [table]")
    values = dict(vars(settings))
    # An inner seed follows the outer one.
    require_known(changes, [name for name in values if name != "seed" or not section], section)
    for name, change in changes.items():
        if isinstance(values[name], Checked):
            values[name] = updated(values[name], change, f"{section}{name}.")
        elif change is not None:
            values[name] = change
    try:
        return type(settings)(**values)
    except InputError as error:
        place = f"in [{section.rstrip('.')}], " if section else ""
        raise InputError(f"{place}{error}") from None


def _checked_value(declarer: Any, name: str, value: Any) -> Any:
    adapter = _adapter(declarer, name)
    if adapter is None:
        return value
    try:
        return adapter.validate_python((_plain(value),))[0]
    except ValidationError as error:
        wanted = dict.fromkeys(own["msg"].removeprefix("Input should ") for own in error.errors())
        given = " ".join(repr(value).split())[:80]
        raise InputError(f"{name} cannot be {given}: it should {', or '.join(wanted)}") from None


@cache
def _adapter(declarer: Any, name: str) -> TypeAdapter[Any] | None:
    """None where anything goes. In a tuple, a dataclass takes our configuration too."""
    hint = get_type_hints(declarer, include_extras=True).get(name, Any)
    return None if hint is Any else TypeAdapter(tuple[hint], config=_STRICT)  # type: ignore[valid-type]


def _plain(value: Any) -> Any:
    """NumPy's numbers and any kind of list are as good as Python's numbers and tuples."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    return tuple(map(_plain, value)) if type(value) in (list, tuple, range) else value
