#include "ir/Cloning.h"

#include "ir/DefaultArguments.h"
#include "lifetime/BulkEdit.h"
#include "lifetime/Copy.h"
#include "lifetime/UseCursor.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;

namespace keel {
namespace {

/// The user's `mapping=`.
class Dictionary {
public:
  explicit Dictionary(const MappingArgument &given) {
    if (given.object.is_none())
      return;
    if (!PyDict_Check(given.object.ptr()))
      throwWrongType("mapping", "a dict or None", given.object);
    dict = given.object;
  }

  /// Puts what the dict says in the place of each capture.
  Mapping read(Mapping captures) const {
    for (auto &[from, to] : captures.values)
      if (ValueRef found = find(from))
        to = std::move(found);
    for (auto &[from, to] : captures.blocks)
      if (nb::object found = lookUp(wrap(from)))
        to = fromPython<BlockRef>(found, "what `mapping` holds for a block", "a Block");
    return captures;
  }

  /// The same for the copy of `blocks`, with the arguments of the first.
  Mapping read(ArrayRef<BlockRef> blocks) const {
    if (blocks.empty())
      return {};
    Tree &tree = blocks.front().tree();
    auto arguments = llvm::map_to_vector(blocks.front()->getArguments(),
                                         [&](Value argument) { return ValueRef(argument, tree); });
    Mapping given =
        read(findCaptures({}, llvm::map_to_vector(blocks, std::mem_fn(&BlockRef::get)), tree));
    for (const ValueRef &argument : arguments)
      if (ValueRef found = find(argument))
        given.values.emplace_back(argument, std::move(found));
    return given;
  }

  Mapping *additions() { return dict ? &made : nullptr; }

  void extend() const {
    for (const auto &[from, to] : made.values)
      dict[wrapUncast(from)] = wrap(to);
    for (const auto &[from, to] : made.blocks)
      dict[wrap(from)] = wrap(to);
  }

private:
  nb::object lookUp(nb::handle key) const {
    PyObject *found = dict ? PyDict_GetItemWithError(dict.ptr(), key.ptr()) : nullptr;
    if (!found && PyErr_Occurred())
      throw nb::python_error();
    return nb::borrow(found);
  }

  ValueRef find(const ValueRef &value) const {
    nb::object found = lookUp(wrapUncast(value));
    if (!found)
      return {};
    ValueRef mapped = toValue(found, "what `mapping` holds for a value");
    mapped.get();
    return mapped;
  }

  nb::object dict;
  Mapping made;
};

/// Reading a dict can run Python code, and what was found out about the IR must still hold.
template <typename Read>
Mapping readUndisturbed(ContextBase &context, Read read) {
  // The collector may free other trees once, and that is no reason to fail.
  for (int tries = 0; tries < 3; ++tries) {
    uint64_t before = context.version();
    Mapping given = read();
    if (context.version() == before || context.isSharedWithC())
      return given;
  }
  throwRuntimeError("the IR changed while `mapping` was read");
}

SmallVector<BlockRef> cloneBlocks(function_ref<SmallVector<BlockRef>()> findBlocks,
                                  ContextBase &context, const BlockPlace &place,
                                  const MappingArgument &mapping) {
  Dictionary dictionary(mapping);
  Mapping given = readUndisturbed(context, [&] { return dictionary.read(findBlocks()); });
  auto [region, before] = resolve(place, context);
  SmallVector<BlockRef> copies =
      copyBlocks(findBlocks(), region, before, given, dictionary.additions());
  dictionary.extend();
  return copies;
}

} // namespace

SmallVector<ValueRef> readValues(nb::handle object, const Twine &argument) {
  SmallVector<ValueRef> values;
  if (const ValueRef *single = asValue(object))
    values.push_back(*single);
  else
    appendValues(object, argument, values);
  return values;
}

std::pair<RegionRef, BlockRef> resolve(const BlockPlace &place, const ContextBase &context) {
  const auto *before = std::get_if<BlockRef>(&place);
  RegionRef region = before ? regionOf(*before) : std::get<RegionRef>(place);
  checkSameContext(context, region.op, "the destination");
  return {std::move(region), before ? *before : BlockRef()};
}

OpRef cloneOpWith(const OpRef &op, nb::handle ip, const MappingArgument &mapping) {
  if (mapping.object.is_none())
    return cloneOp(op, resolvePosition(ip));
  Dictionary dictionary(mapping);
  Mapping given = readUndisturbed(
      op.context(), [&] { return dictionary.read(findCaptures(op.get(), {}, op.tree())); });
  OpRef copy = copyOp(op, resolvePosition(ip), given, dictionary.additions());
  dictionary.extend();
  return copy;
}

BlockRef cloneBlockWith(const BlockRef &block, const std::optional<BlockPlace> &given,
                        const MappingArgument &mapping) {
  BlockPlace place = given ? *given : regionOf(block);
  if (Block *next = given ? nullptr : block->getNextNode())
    place = BlockRef(next, block.tree());
  auto findBlocks = [&] { return SmallVector<BlockRef>{block}; };
  return cloneBlocks(findBlocks, block.context(), place, mapping).front();
}

SmallVector<BlockRef> cloneRegionWith(const RegionRef &region, const BlockPlace &place,
                                      const MappingArgument &mapping) {
  return cloneBlocks([&] { return blocksOf(region); }, region.op.context(), place, mapping);
}

SmallVector<ValueRef> cloneBodyWith(const BlockRef &block, ArrayRef<ValueRef> arguments,
                                    const Position &position, const MappingArgument &mapping) {
  Dictionary dictionary(mapping);
  Mapping given = readUndisturbed(block.context(), [&] {
    return dictionary.read(findCaptures({}, block.get(), block.tree()));
  });
  for (auto [argument, value] : llvm::zip(block->getArguments(), arguments))
    given.values.emplace_back(ValueRef(argument, block.tree()), value);
  SmallVector<ValueRef> results = copyBody(block, position, given, dictionary.additions());
  dictionary.extend();
  return results;
}

void moveBlockTo(const BlockRef &block, const BlockPlace &place) {
  auto [region, before] = resolve(place, block.context());
  moveBlock(block, region, before);
}

void moveRegionTo(const RegionRef &source, const BlockPlace &place) {
  auto [region, before] = resolve(place, source.op.context());
  moveBlocks(source, region, before);
}

size_t replaceUsesWhere(const ValueRef &from, const ValueRef &to, const UseCondition &condition) {
  checkSameContext(from.context(), to, "the replacement");
  if (!PyCallable_Check(condition.object.ptr()))
    throwWrongType("condition", "a function", condition.object);
  SmallVector<Use> accepted;
  for (UseCursor cursor(from); std::optional<Use> use = cursor.next();) {
    int answer = PyObject_IsTrue(condition.object(instantiate(classOf<Use>, *use)).ptr());
    if (answer < 0)
      throw nb::python_error();
    if (answer)
      accepted.push_back(std::move(*use));
  }
  llvm::SmallPtrSet<OpOperand *, 8> chosen;
  for (const Use &use : accepted)
    if (use.isIntact())
      chosen.insert(&use.get());
  size_t count = 0;
  replaceUsesIf(from, to, [&](OpOperand &use) { return chosen.contains(&use) && ++count; });
  return count;
}

} // namespace keel
