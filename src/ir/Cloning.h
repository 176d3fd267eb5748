// The calls that copy and move ops, blocks and regions, as Python gives their arguments. The core
// classes and the pattern rewriter both offer them.

#pragma once

#include "ir/Handles.h"

namespace keel {

/// A dict from values and blocks to those that stand for them, or None. A copy reads only the
/// entries that it needs, and adds one for all that it defines.
using MappingArgument = Annotated<"dict[typing.Any, typing.Any]">;
inline auto mappingArg() { return nb::arg("mapping").none() = nb::none(); }

using ValuesArgument = Annotated<"collections.abc.Iterable[mlir.ir.Value | mlir.ir._OperationBase] "
                                 "| mlir.ir.Value | mlir.ir._OperationBase">;
/// One value, the results of an op, or an iterable.
llvm::SmallVector<ValueRef> readValues(nb::handle values, const llvm::Twine &argument);

/// Where blocks go: to the end of a region, or before a block.
using BlockPlace = std::variant<RegionRef, BlockRef>;
/// The region, and the block if there is one.
std::pair<RegionRef, BlockRef> resolve(const BlockPlace &place, const ContextBase &context);

OpRef cloneOpWith(const OpRef &op, nb::handle ip, const MappingArgument &mapping);
/// With no `place`, the copy follows the block.
BlockRef cloneBlockWith(const BlockRef &block, const std::optional<BlockPlace> &place,
                        const MappingArgument &mapping);
llvm::SmallVector<BlockRef> cloneRegionWith(const RegionRef &region, const BlockPlace &place,
                                            const MappingArgument &mapping);
/// See copyBody().
llvm::SmallVector<ValueRef> cloneBodyWith(const BlockRef &block, llvm::ArrayRef<ValueRef> arguments,
                                          const Position &position, const MappingArgument &mapping);

void moveBlockTo(const BlockRef &block, const BlockPlace &place);
void moveRegionTo(const RegionRef &region, const BlockPlace &place);

using UseCondition = Annotated<"collections.abc.Callable[[mlir.ir.OpOperand], object]">;
/// Asks about every use before it changes the first. Returns how many it changed.
size_t replaceUsesWhere(const ValueRef &from, const ValueRef &to, const UseCondition &condition);

} // namespace keel
