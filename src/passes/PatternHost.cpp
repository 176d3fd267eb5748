#include "passes/PatternHost.h"

#include "ir/Cloning.h"
#include "ir/LinkedLists.h"
#include "lifetime/BulkEdit.h"
#include "passes/Bindings.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

/// `edit` as a method, which works only during the pattern's call.
template <typename Result, typename... Arguments>
auto whileLent(Result (*edit)(Arguments...)) {
  return [edit](const LentRewriter &self, Arguments... arguments) {
    self.get();
    return edit(arguments...);
  };
}

void replaceWithOp(const OpRef &op, const OpRef &replacement) {
  if (replacement == op || rootOf(replacement.get()) != rootOf(op.get()))
    throwValueError("new_op must be another op in the IR of {0}; build it at rewriter.ip",
                    op->getName());
  SmallVector<ValueRef> values;
  for (unsigned index : llvm::seq(replacement->getNumResults()))
    values.push_back(ValueRef::result(replacement, index));
  replaceOp(op, values);
}

void replaceWithValues(const OpRef &op, const ValuesArgument &values) {
  replaceOp(op, readValues(values.object, "values"));
}

void replaceAllUses(const ValuesArgument &from, const ValuesArgument &to) {
  SmallVector<ValueRef> olds = readValues(from.object, "from_"), news = readValues(to.object, "to");
  if (olds.size() != news.size())
    throwValueError("from_ has {0} values, but `to` has {1}", olds.size(), news.size());
  for (auto [old, replacement] : llvm::zip_equal(olds, news)) {
    checkSameContext(olds.front().context(), old, "a value in from_");
    checkSameContext(old.context(), replacement, "the replacement");
    old.get(), replacement.get();
  }
  for (auto [old, replacement] : llvm::zip_equal(olds, news))
    replaceUses(old, replacement);
}

Annotated<"contextlib.AbstractContextManager[typing.Any]"> modifyInPlace(const OpRef &op) {
  nb::object manager = nb::module_::import_("contextlib").attr("nullcontext")(wrap(op));
  Modification modification(op);
  return {manager};
}

Position nextTo(const OpRef &op, bool after) {
  BlockRef block(blockAround(op.get()), op.tree());
  Operation *before = after ? op->getNextNode() : op.get();
  return {std::move(block), before ? OpRef(before, op.tree()) : OpRef()};
}

template <bool after>
void moveNextTo(const OpRef &op, const OpRef &other) {
  moveOp(op, nextTo(other, after));
}

BlockRef makeBlock(const BlockPlace &place,
                   const Annotated<"collections.abc.Iterable[mlir.ir.Type]"> &types,
                   const Annotated<"collections.abc.Iterable[mlir.ir.Location]"> &locations) {
  const auto *before = std::get_if<BlockRef>(&place);
  Context &context = before ? Context::of(*before) : Context::of(std::get<RegionRef>(place).op);
  nb::tuple items = itemsOf(types.object, "arg_types");
  return createBlockFrom(
      context, {PySequence_Fast_ITEMS(items.ptr()), items.size()}, locations.object,
      [&] { return resolve(place, context).first; },
      [&] { return before ? before->get() : nullptr; });
}

void mergeBlocks(const BlockRef &source, const BlockRef &destination,
                 const ValuesArgument &arguments) {
  mergeBlock(source, {destination, {}}, readValues(arguments.object, "arguments"));
}

void inlineBlock(const BlockRef &source, const OpRef &op, const ValuesArgument &values) {
  SmallVector<ValueRef> arguments = readValues(values.object, "arguments");
  mergeBlock(source, nextTo(op, /*after=*/false), arguments);
}

OpRef cloneHere(const LentRewriter &self, const OpRef &op, const MappingArgument &mapping) {
  return cloneOpWith(op, wrap(self.get().insertionPoint()), mapping);
}

bool notifyMatchFailure(const LentRewriter &self, const OpRef &op, StringRef reason) {
  self.get().noteMatchFailure(op.get(), reason);
  // A program that has not imported logging has not asked for its debug messages.
  if (nb::object logging = nb::steal(PyImport_GetModule(nb::str("logging").ptr())))
    logging.attr("getLogger")("mlir.rewrite")
        .attr("debug")("no match for %s at %s: %s", op->getName().getStringRef(),
                       Text{printed(op->getLoc())}, reason);
  return true;
}

} // namespace

void bindPatternRewriter(nb::module_ &rewrite) {
  nb::class_<LentRewriter>(rewrite, "PatternRewriter",
                           "Handed to a pattern, and valid during that call.")
      .def_prop_ro(
          "ip", [](const LentRewriter &self) { return self.get().insertionPoint(); },
          "The place before the matched op, or where it stood.")
      .def("replace_op", whileLent(replaceWithOp), "op"_a, "new_op"_a,
           "Redirects the uses of `op` to the results of `new_op`, and erases it.")
      .def("replace_op", whileLent(replaceWithValues), "op"_a, "values"_a,
           "Redirects the uses of `op` to `values`, one for each result, and erases it.")
      .def("erase_op", whileLent(eraseOp), "op"_a, "Erases an op that is no longer used.")
      .def("replace_all_uses_with", whileLent(replaceAllUses), "from_"_a, "to"_a,
           "Redirects the uses of a value, of several, or of the results of an op.")
      .def("replace_uses_with_if", whileLent(replaceUsesWhere), "from_"_a, "to"_a, "condition"_a,
           "Redirects each use for which `condition(use)` is true, and returns how many.")
      .def("modify_op_in_place", whileLent(modifyInPlace), "op"_a,
           "A `with` block for changing `op`, which the driver will look at again.")
      .def("clone", cloneHere, "op"_a, mappingArg(), "Copies an op to `ip`; see Operation.clone.")
      .def("move_op_before", whileLent(moveNextTo<false>), "op"_a, "other"_a,
           "Moves `op` before `other`.")
      .def("move_op_after", whileLent(moveNextTo<true>), "op"_a, "other"_a,
           "Moves `op` after `other`.")
      .def("create_block", whileLent(makeBlock), "destination"_a, "arg_types"_a = nb::tuple(),
           "arg_locs"_a = nb::none(),
           "Makes a block at the end of a region, or before another block.")
      .def("split_block", whileLent(splitBlock), "block"_a, "op"_a,
           "Moves `op` and all after it to a new block after `block`, and returns that.")
      .def("merge_blocks", whileLent(mergeBlocks), "source"_a, "destination"_a,
           "arguments"_a = nb::tuple(),
           "Moves the ops of `source` to the end of `destination`, with `arguments` in the place "
           "of its own, and erases it.")
      .def("inline_block_before", whileLent(inlineBlock), "source"_a, "op"_a,
           "arguments"_a = nb::tuple(), "As merge_blocks, but the ops go before `op`.")
      .def("move_block_before", whileLent(moveBlockTo), "block"_a, "destination"_a,
           "Moves a block before another, or to the end of a region.")
      .def("erase_block", whileLent(eraseBlock), "block"_a,
           "Erases a block that is no longer used, with all in it.")
      .def("inline_region_before", whileLent(moveRegionTo), "region"_a, "destination"_a,
           "Moves the blocks of `region` before a block, or to the end of another region.")
      .def("clone_region_before", whileLent(cloneRegionWith), "region"_a, "destination"_a,
           mappingArg(), "As inline_region_before, but copies; see Region.clone.")
      .def(
          "notify_match_failure", notifyMatchFailure, "op"_a, "reason"_a,
          "Says why the pattern does not match, and returns True for it to return. The reason goes "
          "to the logger `mlir.rewrite`, and into the error of a conversion that fails for it.");
}

} // namespace keel
