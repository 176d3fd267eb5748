"""Libraries of structured ops."""

from ....._reexports import reexport as _reexport

_reexport(globals())
