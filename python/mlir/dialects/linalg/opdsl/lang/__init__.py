"""OpDSL's vocabulary, meant for `import *`."""

from ....._reexports import reexport as _reexport
from . import affine, comprehension, config, dsl, emitter, scalar_expr, types, yaml_helper
from ._expressions import *
from .affine import *
from .comprehension import *
from .config import *
from .dsl import *
from .emitter import *
from .scalar_expr import *
from .types import *
from .yaml_helper import *

# Programs import the whole vocabulary from these two as well.
del vars(comprehension)["__all__"], vars(dsl)["__all__"]
for _part in affine, comprehension, config, dsl, emitter, scalar_expr, types, yaml_helper:
    _reexport(vars(_part))
_reexport(globals())
