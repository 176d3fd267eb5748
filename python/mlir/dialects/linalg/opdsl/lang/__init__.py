"""OpDSL's vocabulary, meant for `import *`."""

from .affine import *
from .comprehension import *
from .config import *
from .dsl import *
from .emitter import *
from .scalar_expr import *
from .types import *
from .yaml_helper import *
