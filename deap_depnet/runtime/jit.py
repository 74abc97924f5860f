"""Compile with Numba, and keep the result for later runs."""

import sys
from collections.abc import Callable
from typing import Any

import numba


def cached_kernel(function: Callable[..., Any]) -> Any:
    """Numba's dispatcher for `function`. Other threads go on while it runs."""
    kernel = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        kernel.enable_caching()
    except RuntimeError:
        print("No folder can hold the compiled kernel; set NUMBA_CACHE_DIR.", file=sys.stderr)
    return kernel
