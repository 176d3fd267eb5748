"""Type variables, which the element types of a call's operands bind."""

from ._names import Named

__all__ = ["F32", "F64", "I32", "I64", "TV", "T", "TypeVar", "U", "V"]


class TypeVar(Named):
    """An element type. Operands that share a variable must have the same one."""

    def __repr__(self) -> str:
        return f"TypeVar({self.name})"


TV = TypeVar.create_expando()
T, U, V = TV.T, TV.U, TV.V
I32, I64, F32, F64 = TV.I32, TV.I64, TV.F32, TV.F64
# The type of `index(dim)`. Its name is no identifier, so that no `TV.name` is the same.
INDEX = TypeVar("<index>")

FIXED_TYPES = {I32: "i32", I64: "i64", F32: "f32", F64: "f64", INDEX: "index"}
