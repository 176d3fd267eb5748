"""OpDSL: structured ops written as index expressions."""

from ...._reexports import reexport as _reexport

_reexport(globals())
