"""Locations made from Python tracebacks."""

from collections.abc import Iterator
from contextlib import contextmanager

from . import _mlir
from ._mlir.ir import CurrentLocAction, OnExplicitAction


@contextmanager
def loc_tracebacks(
    *,
    max_depth: int | None = None,
    on_explicit_actn: OnExplicitAction = OnExplicitAction.USE_EXPLICIT,
    current_loc_actn: CurrentLocAction = CurrentLocAction.FALLBACK,
) -> Iterator[None]:
    """Gives each op built inside, with no ``loc=``, the Python call stack as its location.

    ``max_depth`` limits the number of frames, innermost first. ``USE_TRACEBACK`` ignores ``loc=``,
    and ``NAMELOC_WRAP`` puts the names of ``Location.current`` around each location.
    """
    settings = _mlir.globals
    enabled, limit = settings.loc_tracebacks_enabled(), settings.loc_tracebacks_frame_limit()
    on_explicit = settings.traceback_action_on_explicit_loc()
    on_current = settings.traceback_action_on_current_loc()
    try:
        settings.set_loc_tracebacks_frame_limit(max_depth)
        settings.set_traceback_action_on_explicit_loc(on_explicit_actn)
        settings.set_traceback_action_on_current_loc(current_loc_actn)
        settings.set_loc_tracebacks_enabled(True)
        yield
    finally:
        settings.set_loc_tracebacks_enabled(enabled)
        settings.set_loc_tracebacks_frame_limit(limit)
        settings.set_traceback_action_on_explicit_loc(on_explicit)
        settings.set_traceback_action_on_current_loc(on_current)
