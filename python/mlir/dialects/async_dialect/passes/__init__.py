"""The passes of the `async` dialect, which need no import to be registered."""

from ...._reexports import reexport as _reexport

_reexport(globals())
