"""The CPU engine: a Numba kernel that trains whole networks without returning to Python.

From the bottom up: `simd` (a vector type), `tiles` (the two inner loops), `bundling` and `wiring`
(a mask as lists of work), `passes` (forward, backward and Adam), `kernel` (epochs and splits), and
`compilation`, `blocks` and `engine` on the Python side.
"""
