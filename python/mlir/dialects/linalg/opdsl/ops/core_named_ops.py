"""The named ops that MLIR generates from OpDSL, with OpDSL's vocabulary."""

from ....._reexports import reexport as _reexport
from ..._named_ops import *
from ..lang import *
from ..lang import TV, S

T1 = TV.T1
T2 = TV.T2
Batch = S.Batch

_reexport(globals())
