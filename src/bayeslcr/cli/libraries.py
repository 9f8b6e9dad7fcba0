"""Settings for the numerical libraries, which must be made before they load."""

import atexit
import gc
import math
import os
import sys

from bayeslcr.sampling.quotas import address_space_left

_LEAST_BYTES = 700e6  # of address space to load them. With too little, OpenBLAS retries for ever.


def has_memory_to_load() -> bool:
    return "numpy" in sys.modules or address_space_left() >= _LEAST_BYTES


def address_space_is_limited() -> bool:
    return math.isfinite(address_space_left())


def keep_libraries_small() -> None:
    """Stop them from reserving memory, threads and time that a run has no use for."""
    if "numpy" in sys.modules:
        return
    # The libraries make many objects that last, which the collector would walk again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # It would take a buffer for every core.
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")  # Before macOS 15 there is no other way.
    if address_space_is_limited():
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Its own reserves 1 GB.
