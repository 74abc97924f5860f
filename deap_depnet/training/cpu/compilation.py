"""Compile the kernel once, say so, and keep it for every later run."""

import hashlib
import sys
import threading
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from deap_depnet.runtime.jit import cached_kernel
from deap_depnet.runtime.locks import locked
from deap_depnet.training.cpu.kernel import train_splits
from deap_depnet.training.cpu.simd import FLUSH_DENORMALS, swap_float_mode

_first_call = threading.Lock()


@cache
def _kernel() -> Any:
    # Numba notices changes to this file only, but it keys its cache by closure variables too.
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    stamp = int(hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:12], 16)

    def run_kernel(
        blueprint: Any,
        wiring: Any,
        adam: Any,
        space: Any,
        blocks: Any,
        settings: Any,
        kept: Any,
        starts: Any,
        results: Any,
    ) -> int:
        mode = swap_float_mode(FLUSH_DENORMALS)
        train_splits(blueprint, wiring, adam, space, blocks, settings, kept, starts, results)
        swap_float_mode(mode)
        return stamp

    return cached_kernel(run_kernel)


class _CompileNotice(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is _kernel():
            print("Compiling the training kernel; later runs reuse it.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        """The run's own output shows that it goes on."""


def call_kernel(*arguments: Any) -> None:
    with _first_call:
        kernel = _kernel()
        if not kernel.overloads:
            # Of many workers that start at once, one compiles and the others read its cache.
            folder = kernel.stats.cache_path
            with (
                locked(Path(folder, "kernel.lock"), wait=True) if folder else nullcontext(),
                event.install_listener("numba:compile", _CompileNotice()),
            ):
                kernel.compile(tuple(map(numba.typeof, arguments)))
    kernel(*arguments)
