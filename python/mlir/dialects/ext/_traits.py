"""The traits that MLIR's passes ask for. `_traits` has their names in C++, with spaces."""

from collections.abc import Iterator
from typing import Any

from mlir import ir


class NoMemoryEffect(ir.MemoryEffectsOpInterface):
    """The op neither reads nor writes memory."""

    _traits = "NoMemoryEffect"

    @staticmethod
    def get_effects(op: ir.OpView) -> list[ir.MemoryEffectInstance]:
        return []


class AlwaysSpeculatable(ir.ConditionallySpeculatable):
    """The op may run where the program would not have run it."""

    _traits = "AlwaysSpeculatableImplTrait"

    @staticmethod
    def get_speculatability(op: ir.OpView) -> ir.Speculatability:
        return ir.Speculatability.Speculatable


class RecursivelySpeculatable(ir.ConditionallySpeculatable):
    """The op is speculatable if all the ops in it are."""

    _traits = "RecursivelySpeculatableImplTrait"

    @staticmethod
    def get_speculatability(op: ir.OpView) -> ir.Speculatability:
        return ir.Speculatability.RecursivelySpeculatable


class Pure(ir.DynamicOpTrait):
    """NoMemoryEffect and AlwaysSpeculatable: the op can be merged, hoisted and removed."""

    _traits = f"{NoMemoryEffect._traits} {AlwaysSpeculatable._traits}"


class Commutative(ir.DynamicOpTrait):
    """The order of the operands does not matter."""

    _traits = "IsCommutative"


class Involution(ir.DynamicOpTrait):
    """op(op(x)) is x."""

    _traits = "IsInvolution"


class Idempotent(ir.DynamicOpTrait):
    """op(op(x)) is op(x), and op(x, x) is x."""

    _traits = "IsIdempotent"


class Elementwise(ir.DynamicOpTrait):
    """On vectors and tensors, the op does to each element what it does to a scalar."""

    _traits = "Elementwise Scalarizable Vectorizable Tensorizable"


class ConstantLike(ir.DynamicOpTrait):
    """The op's result is the value of its one attribute, or else what its `fold` returns."""

    _traits = "ConstantLike"


class SameTypeOperands(ir.DynamicOpTrait):
    """All operands have one type."""

    _traits = "SameTypeOperands"


class SameOperandsAndResultType(ir.DynamicOpTrait):
    """All operands and results have one type."""

    _traits = "SameOperandsAndResultType"


class SameOperandsAndResultShape(ir.DynamicOpTrait):
    """The shapes of all operands and results are compatible."""

    _traits = "SameOperandsAndResultShape"


class SameOperandsAndResultElementType(ir.DynamicOpTrait):
    """All operands and results have one element type."""

    _traits = "SameOperandsAndResultElementType"


class Symbol(ir.DynamicOpTrait):
    """The op defines the name in its attribute `sym_name`."""

    _traits = "SymbolOpInterface"


class SymbolTable(ir.DynamicOpTrait):
    """The op's one block is a scope of symbols."""

    _traits = "SymbolTable"


class SingleBlock(ir.DynamicOpTrait):
    """No region has more than one block."""

    _traits = "SingleBlock"


class GraphRegions(ir.DynamicOpTrait):
    """In the op's regions, a use may come before its definition."""

    _traits = "HasOnlyGraphRegion"


class ReturnLike(ir.DynamicOpTrait):
    """A terminator that hands its operands to the op around it."""

    _traits = "IsTerminator ReturnLike"


class BranchLike(ir.DynamicOpTrait):
    """A terminator whose variadic operands go to its successors, in order."""

    _traits = "IsTerminator BranchOpInterface"


class CallLike(ir.DynamicOpTrait):
    """Calls the symbol in its attribute, or else its first operand, with its other operands."""

    _traits = "CallOpInterface"


class CallableLike(ir.DynamicOpTrait):
    """Its one region can be called, and has the type in its attribute `function_type`."""

    _traits = "CallableOpInterface"


class FunctionLike(ir.DynamicOpTrait):
    """A callable symbol that is isolated from above. It is written as func.func is."""

    _traits = "FunctionOpInterface IsIsolatedFromAbove AutomaticAllocationScope AffineScope"


class LoopLike(ir.DynamicOpTrait):
    """Its one region runs any number of times, so what does not vary can be hoisted."""

    _traits = "LoopLikeOpInterface"


class CastLike(ir.DynamicOpTrait):
    """Changes only the type of its operand. The inliner makes one where types differ."""

    _traits = "CastOpInterface"


def _name_of(op: type[ir.OpView] | str) -> str:
    name = getattr(op, "OPERATION_NAME", op)
    if not isinstance(name, str) or "." not in name:
        raise TypeError(f"expected an op class, or a name such as 'func.func', not {op!r}")
    return name


class HasParent:
    """The op lies directly in one of these ops, which are classes or names."""

    _traits = "HasParent"

    def __init__(self, op: type[ir.OpView] | str, *others: type[ir.OpView] | str) -> None:
        self.ops = [_name_of(each) for each in (op, *others)]


class SingleBlockImplicitTerminator:
    """Each region is one block that ends with this op, which the op's syntax leaves out."""

    _traits = "SingleBlockImplicitTerminator"

    def __init__(self, op: type[ir.OpView] | str) -> None:
        self.ops = [_name_of(op)]


class AllTypesMatch:
    """These operands, results and typed attributes have one type."""

    def __init__(self, *fields: str) -> None:
        self.fields = fields


def is_stock(trait: object) -> bool:
    """Whether MLIR's trait is all there is to it. A subclass may have added methods."""
    return "_traits" in vars(trait if isinstance(trait, type) else type(trait))


def to_attach(op: type) -> Iterator[Any]:
    """The traits of `op` that are not stock. Refuses now what `attach` would after the load."""
    for trait in getattr(op, "_all_traits", ()):
        if is_stock(trait) or isinstance(trait, AllTypesMatch):
            continue
        bases = [vars(base) for base in getattr(trait, "__mro__", ())]
        needed = getattr(trait, "_needs_one_of", "").split()
        written = {name for base in bases if "_needs_one_of" not in base for name in base}
        if bases and needed and written.isdisjoint([*needed, "attach", "_traits"]):
            raise TypeError(
                f"{op.__name__}: {trait.__name__} needs a static method {' or '.join(needed)}"
            )
        yield trait


def describe_traits(traits: list[object]) -> list[dict[str, object]]:
    """The native entries of the stock traits."""
    for trait in traits:
        if trait in (HasParent, SingleBlockImplicitTerminator, AllTypesMatch):
            raise TypeError(f"the trait {trait.__name__} needs arguments")
        if (
            not is_stock(trait)
            and not isinstance(trait, AllTypesMatch)
            and not hasattr(trait, "attach")
        ):
            raise TypeError(f"{trait!r} is neither a trait nor an interface")
    return [
        {
            "name": name,
            "label": getattr(trait, "__name__", name),
            "ops": getattr(trait, "ops", None),
        }
        for trait in traits
        if is_stock(trait)
        for name in trait._traits.split()  # type: ignore[attr-defined]
    ]
