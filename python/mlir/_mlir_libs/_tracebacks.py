"""Locations made from Python tracebacks."""

from collections.abc import Iterator
from contextlib import contextmanager

from . import _mlir


@contextmanager
def loc_tracebacks(*, max_depth: int | None = None) -> Iterator[None]:
    """Gives each op built inside, with no ``loc=``, the Python call stack as its location.

    ``max_depth`` limits the number of frames, innermost first.
    """
    settings = _mlir.globals
    enabled, limit = settings.loc_tracebacks_enabled(), settings.loc_tracebacks_frame_limit()
    settings.set_loc_tracebacks_frame_limit(max_depth)
    settings.set_loc_tracebacks_enabled(True)
    try:
        yield
    finally:
        settings.set_loc_tracebacks_enabled(enabled)
        settings.set_loc_tracebacks_frame_limit(limit)
