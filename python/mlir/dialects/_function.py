"""The Python face that `func.func` and `ml_program.func` share."""

from __future__ import annotations

from .._mlir_libs._mlir.ods import entry_block
from ..ir import ArrayAttr, Attribute, DictAttr, FunctionType, InsertionPoint, StringAttr, TypeAttr
from ._building import OpMixin, Transaction
from ._ods_common import get_default_loc_context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Self

    from ..ir import Block, BlockArgumentList, Location, Region, Type

ARGUMENT_ATTRIBUTE_NAME = "arg_attrs"
RESULT_ATTRIBUTE_NAME = "res_attrs"


class FunctionLike(OpMixin):
    """Precedes a generated function op among a class's bases."""

    def __init__(
        self,
        name: str | StringAttr,
        type: FunctionType | tuple[Sequence[Type], Sequence[Type]],
        *,
        visibility: str | StringAttr | None = None,
        body_builder: Callable[[Self], object] | None = None,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        """A function of `type`, which may be a pair of input and result types.

        It is a declaration until it has an entry block. `body_builder` gets the op, with the
        insertion point in a new entry block.
        """
        if name is not None and not isinstance(name, (str, bytes, Attribute)):
            name = str(name)
        if isinstance(type, tuple):
            inputs, results = type
            type = FunctionType.get(inputs, results, get_default_loc_context(loc))
        build: Callable[..., None] = super().__init__
        build(name, TypeAttr.get(type), sym_visibility=visibility, loc=loc, ip=ip)
        if body_builder is not None:
            with Transaction() as transaction:
                transaction.add(self)
                with InsertionPoint(self.add_entry_block()):
                    body_builder(self)

    @property
    def name(self) -> StringAttr:  # type: ignore[override]
        """The symbol's name; `operation.name` is the op's."""
        return StringAttr(self.attributes["sym_name"])

    @property
    def type(self) -> FunctionType:
        return FunctionType(TypeAttr(self.attributes["function_type"]).value)

    @property
    def visibility(self) -> StringAttr:
        return StringAttr(self.attributes["sym_visibility"])

    @property
    def body(self) -> Region:
        return self.regions[0]

    @property
    def is_external(self) -> bool:
        return not self.regions[0].blocks

    @property
    def entry_block(self) -> Block:
        try:
            return entry_block(self)
        except IndexError:
            raise IndexError(f"entry_block: function {self.name} is only a declaration") from None

    def add_entry_block(self, arg_locs: Sequence[Location] | None = None) -> Block:
        """Gives a declaration a block with one argument for each input."""
        blocks = self.regions[0].blocks
        if blocks:
            raise IndexError(f"add_entry_block: function {self.name} already has an entry block")
        return blocks.append(*self.type.inputs, arg_locs=arg_locs)

    @property
    def arguments(self) -> BlockArgumentList:
        return self.entry_block.arguments

    @property
    def arg_attrs(self) -> ArrayAttr:
        """One dictionary for each input."""
        if ARGUMENT_ATTRIBUTE_NAME in self.attributes:
            return ArrayAttr(self.attributes[ARGUMENT_ATTRIBUTE_NAME])
        return self._array([DictAttr.get({}, self.context)] * len(self.type.inputs))

    @arg_attrs.setter
    def arg_attrs(self, attribute: ArrayAttr | Sequence[DictAttr]) -> None:
        self.attributes[ARGUMENT_ATTRIBUTE_NAME] = self._array(attribute)

    @property
    def result_attrs(self) -> ArrayAttr:
        """One dictionary for each result; a KeyError until it has been set."""
        return ArrayAttr(self.attributes[RESULT_ATTRIBUTE_NAME])

    @result_attrs.setter
    def result_attrs(self, attribute: ArrayAttr | Sequence[DictAttr]) -> None:
        self.attributes[RESULT_ATTRIBUTE_NAME] = self._array(attribute)

    def _array(self, items: ArrayAttr | Sequence[DictAttr]) -> ArrayAttr:
        return items if isinstance(items, ArrayAttr) else ArrayAttr.get(list(items), self.context)
