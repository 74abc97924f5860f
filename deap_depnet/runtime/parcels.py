"""Send an object to other processes so that each unpacks it only once."""

import hashlib
import io
import marshal
import pickle
from collections import OrderedDict
from collections.abc import Callable
from types import CodeType
from typing import Any, Generic, TypeVar

import cloudpickle

from deap_depnet.errors import InputError
from deap_depnet.runtime import scoop_map
from deap_depnet.runtime.identity import digest

Content = TypeVar("Content")

# Smaller parcels travel with every task. Sharing a larger one once costs 0.1 s and then pays.
_SHARE_BYTES = 1_000_000
_FETCH_SECONDS = 120
_MOST_OPEN = 4
_opened: OrderedDict[str, Any] = OrderedDict()
_shared: set[str] = set()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # cloudpickle would blank the file's name, and a worker's traceback would show no source.
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


class Parcel(Generic[Content]):
    """In its own process it is just a reference. Its content must not change once it is sent."""

    def __init__(self, content: Content) -> None:
        self._content: Content | None = content
        self._digest = ""
        self._bytes: bytes | None = None

    def open(self) -> Content:
        if self._content is not None:
            return self._content
        if self._digest not in _opened:
            _opened[self._digest] = pickle.loads(self._bytes or _fetch(self._digest))
            if len(_opened) > _MOST_OPEN:
                _opened.popitem(last=False)
        return _opened[self._digest]

    def seal(self) -> None:
        """Pickle the content now, so that a failure is not left for SCOOP to hang on."""
        if self._digest:
            return
        stream = io.BytesIO()
        try:
            _Pickler(stream).dump(self._content)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise InputError(f"the work cannot be sent to other processes: {error}") from None
        self._bytes = stream.getvalue()
        self._digest = hashlib.sha256(self._bytes).hexdigest()

    def for_workers(self) -> "Parcel[Content]":
        """The parcel to send with tasks. Under SCOOP a large one is shared, and sent by name."""
        if not scoop_map.launched_workers() or scoop_map.in_task():
            return self
        self.seal()
        if self._bytes is None or len(self._bytes) < _SHARE_BYTES:
            return self
        if self._digest not in _shared:
            from scoop import shared

            with scoop_map.watchdog():
                shared.setConst(**{self._digest: self._bytes})
            _shared.add(self._digest)
        by_name = Parcel(self.open())
        by_name._digest = self._digest
        return by_name

    def __getstate__(self) -> dict[str, Any]:
        self.seal()
        return vars(self) | {"_content": None}


class Portable:
    """A function that other processes can be sent, even if it is a closure."""

    # `Toolbox.register` would copy an instance dictionary.
    __slots__ = ("parcel",)

    def __init__(self, function: Callable[..., Any]) -> None:
        self.parcel = Parcel(function)

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self.parcel.open()(*args, **options)

    def digest(self) -> str:
        return digest(self.parcel.open())


def _fetch(name: str) -> bytes:
    from scoop import shared

    content = shared.getConst(name, timeout=_FETCH_SECONDS)
    if content is None:
        raise InputError("the data never reached a SCOOP worker; run the command again to resume")
    return content
