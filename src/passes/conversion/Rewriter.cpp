// rewrite.ConversionPatternRewriter.

#include "ir/Cloning.h"
#include "lifetime/BulkEdit.h"
#include "passes/Bindings.h"
#include "passes/conversion/Edits.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

using Signature = TypeConverter::SignatureConversion;

ConversionEdits &editsOf(const LentConversionRewriter &self) {
  return static_cast<ConversionEdits &>(self.get());
}

SmallVector<Value> getValues(ArrayRef<ValueRef> refs, const ContextBase &context) {
  return llvm::map_to_vector(refs, [&](const ValueRef &ref) {
    checkSameContext(context, ref, "a replacement");
    return ref.get();
  });
}

using Groups = Annotated<"collections.abc.Iterable[mlir.ir.Value | mlir.ir._OperationBase | "
                         "collections.abc.Iterable[mlir.ir.Value | mlir.ir._OperationBase]]">;

void replaceWithMultiple(const LentConversionRewriter &self, const OpRef &op, const Groups &given) {
  SmallVector<SmallVector<ValueRef>> groups;
  for (nb::handle group : itemsOf(given.object, "values"))
    groups.push_back(readValues(group, "an item of values"));
  SmallVector<SmallVector<Value>> values;
  for (ArrayRef<ValueRef> group : groups)
    values.push_back(getValues(group, op.context()));
  if (Recorder::of(op.context(), op.get()) != &editsOf(self))
    throwValueError("{0} is not in the IR that is being converted", op->getName());
  replaceOpWithMultiple(op, std::move(values));
}

/// What becomes of one argument: it gets new types, or values take its place.
struct Fate {
  SmallVector<Type, 1> types;
  SmallVector<ValueRef> values = {};
};

Fate readFate(nb::handle given, Context &context) {
  constexpr StringLiteral argument = "an item of arguments";
  if (asValue(given) || asOp(given))
    return {{}, readValues(given, argument)};
  if (unwrap<Type>(given))
    return {readTypes(given, argument, context)};
  nb::tuple items = itemsOf(given, argument);
  if (items.empty() || unwrap<Type>(items[0]))
    return {readTypes(items, argument, context)};
  return {{}, readValues(items, argument)};
}

BlockRef convertBlock(const LentConversionRewriter &self, const BlockRef &ref, ArrayRef<Fate> fates,
                      ArrayRef<Type> extraTypes) {
  Block *block = ref.get();
  if (fates.size() != block->getNumArguments())
    throwValueError("the block has {0} arguments, but {1} were described", block->getNumArguments(),
                    fates.size());
  Signature signature(fates.size());
  for (auto [index, fate] : llvm::enumerate(fates)) {
    SmallVector<Value> values = getValues(fate.values, ref.context());
    for (Value value : values)
      editsOf(self).checkReplacement(
          value, [&](Value each) { return llvm::is_contained(block->getArguments(), each); });
    if (!values.empty())
      signature.remapInput(index, values);
    else if (!fate.types.empty())
      signature.addInputs(index, fate.types);
  }
  if (!extraTypes.empty())
    signature.addInputs(extraTypes);
  return editsOf(self).convertSignature(ref, signature);
}

using Fates = Annotated<"collections.abc.Iterable[mlir.ir.Type | mlir.ir.Value | "
                        "collections.abc.Iterable[mlir.ir.Type | mlir.ir.Value]]">;

BlockRef
applySignatureConversion(const LentConversionRewriter &self, const BlockRef &block,
                         const Fates &given,
                         const Annotated<"collections.abc.Iterable[mlir.ir.Type]"> &extra) {
  Context &context = Context::of(block);
  SmallVector<Fate> fates;
  for (nb::handle item : itemsOf(given.object, "arguments"))
    fates.push_back(readFate(item, context));
  return convertBlock(self, block, fates, readTypes(extra.object, "extra_types", context));
}

void convertRegionTypes(const LentConversionRewriter &self, const RegionRef &region,
                        ConverterArgument converter) {
  editsOf(self).useConverter(converter.h);
  SmallVector<BlockRef> blocks = blocksOf(region);
  SmallVector<SmallVector<Fate, 2>> fates;
  for (const BlockRef &block : blocks) {
    fates.emplace_back();
    for (Type type : llvm::to_vector(block->getArgumentTypes())) {
      std::optional<SmallVector<Type, 1>> converted = converter.p->convert(type);
      if (!converted)
        throwValueError("the type converter has no conversion for {0}", type);
      fates.back().push_back({std::move(*converted)});
    }
  }
  for (auto [block, ofBlock] : llvm::zip_equal(blocks, fates))
    convertBlock(self, block, ofBlock, {});
}

} // namespace

void bindConversionRewriter(nb::module_ &rewrite) {
  nb::class_<LentConversionRewriter, LentRewriter>(
      rewrite, "ConversionPatternRewriter",
      "The rewriter of a conversion. What it erases or replaces stays until that has succeeded.")
      .def("replace_op_with_multiple", replaceWithMultiple, "op"_a, "values"_a,
           "As replace_op, with any number of values for each result.")
      .def("convert_region_types", convertRegionTypes, "region"_a, "type_converter"_a,
           "Replaces each block whose argument types are not legal with one that has converted "
           "types and the same ops.")
      .def("apply_signature_conversion", applySignatureConversion, "block"_a, "arguments"_a,
           "extra_types"_a = nb::tuple(),
           "Replaces a block with one that has the same ops, and returns that. `arguments` has an "
           "item for each old argument: its new type or types, or the values that take its place.")
      .def(
          "get_remapped_value",
          [](const LentConversionRewriter &self, const ValueRef &value) {
            SmallVector<ValueRef> values = editsOf(self).remap(value);
            if (values.size() != 1)
              throwValueError("the value has become {0} values; use get_remapped_values",
                              values.size());
            return values.front();
          },
          "value"_a, "The converted value that stands for `value`, as an adaptor would hold it.")
      .def(
          "get_remapped_values",
          [](const LentConversionRewriter &self, const ValueRef &value) {
            return editsOf(self).remap(value);
          },
          "value"_a, "The same for a value that may have become several, or none.");
}

} // namespace keel
