#include "dialects/Bindings.h"
#include "dialects/Support.h"
#include "ir/DefaultArguments.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"

namespace keel {

using mlir::LLVM::LLVMArrayType;
using mlir::LLVM::LLVMFunctionType;
using mlir::LLVM::LLVMPointerType;
using mlir::LLVM::LLVMStructType;
using Types = llvm::SmallVector<mlir::Type, 8>;

KEEL_PYTHON_NAME(LLVMArrayType, "mlir._mlir_libs._mlir.llvm.ArrayType");
KEEL_PYTHON_NAME(LLVMFunctionType, "mlir._mlir_libs._mlir.llvm.FunctionType");
KEEL_PYTHON_NAME(LLVMPointerType, "mlir._mlir_libs._mlir.llvm.PointerType");
KEEL_PYTHON_NAME(LLVMStructType, "mlir._mlir_libs._mlir.llvm.StructType");

static LLVMStructType literalStruct(Context &context, const Types &elements, bool packed) {
  context.ownAll(elements, "elements");
  for (mlir::Type element : elements)
    if (!LLVMStructType::isValidElementType(element))
      throwValueError("elements holds {0}, an invalid LLVM structure element type", element);
  return withinNestingLimit(
      LLVMStructType::getLiteral(contextFor<LLVMStructType>(context), elements, packed));
}

/// A body is good if a literal struct could have it.
static void checkBody(Context &context, const Types &elements) {
  literalStruct(context, elements, /*packed=*/false);
}

static Context &contextOf(const Types &elements, DefaultContext given) {
  return elements.empty() ? *given : given.orThatOf(elements.front().getContext());
}

namespace {

/// For each type, the most levels of a named struct that lie around it. A body also deepens the
/// structs that already hold its own, which checkNesting() cannot see.
using Depths = llvm::DenseMap<mlir::Type, unsigned>;
struct StructNesting : Context::State {
  Depths depths;
};

} // namespace

/// Adds to `deepened` where `type` and its parts would lie if it were `depth` levels inside
/// `outer`.
static void descend(mlir::Type type, unsigned depth, mlir::Type outer, Depths &deepened) {
  if (type == outer)
    throwValueError("a struct cannot contain itself");
  if (depth > maxNestingDepth)
    throwValueError("the type nests more than {0} levels deep", maxNestingDepth);
  if (deepened.lookup(type) >= depth)
    return;
  deepened[type] = depth;
  Types parts;
  type.walkImmediateSubElements([](mlir::Attribute) {},
                                [&](mlir::Type part) { parts.push_back(part); });
  for (mlir::Type part : parts)
    descend(part, depth + 1, outer, deepened);
}

static void setBody(LLVMStructType self, const Types &elements, bool packed) {
  if (!self.isIdentified())
    throwValueError("{0} is a literal struct, whose body is fixed", mlir::Type(self));
  Context &context = Context::of(self.getContext());
  checkBody(context, elements);
  Depths &depths = context.state<StructNesting>().depths;
  Depths deepened;
  for (mlir::Type element : elements)
    descend(element, depths.lookup(self) + 1, self, deepened);
  if (mlir::failed(self.setBody(elements, packed)))
    throwValueError("the body of {0} is already set to something else", mlir::Type(self));
  for (auto [type, depth] : deepened)
    depths[type] = std::max(depths.lookup(type), depth);
}

static void bindStructType(nb::module_ &module) {
  auto packedArg = nb::arg("packed") = false;
  createSubclass<LLVMStructType>(module, "StructType", {.doc = "A literal or named struct."})
      .staticMethod(
          "get_literal",
          [](const Types &elements, bool packed, std::optional<mlir::Location> loc,
             DefaultContext given) {
            Context &context = loc ? given.orThatOf(loc->getContext()) : contextOf(elements, given);
            return literalStruct(context, elements, packed);
          },
          nb::arg("elements"), nb::kw_only(), packedArg, locationArg(), contextArg())
      .staticMethod(
          "get_literal_unchecked",
          [](const Types &elements, bool packed, DefaultContext given) {
            return literalStruct(contextOf(elements, given), elements, packed);
          },
          nb::arg("elements"), nb::kw_only(), packedArg, contextArg(),
          "The same as get_literal, checks included.")
      .staticMethod(
          "get_identified",
          [](llvm::StringRef name, DefaultContext context) {
            return LLVMStructType::getIdentified(contextFor<LLVMStructType>(*context), name);
          },
          nb::arg("name"), nb::kw_only(), contextArg(),
          "The struct of that name, which is opaque until set_body.")
      .staticMethod(
          "get_opaque",
          [](llvm::StringRef name, DefaultContext context) {
            return LLVMStructType::getOpaque(name, contextFor<LLVMStructType>(*context));
          },
          nb::arg("name"), contextArg(), "A named struct that can never have a body.")
      .staticMethod(
          "new_identified",
          [](llvm::StringRef name, const Types &elements, bool packed, DefaultContext given) {
            Context &context = contextOf(elements, given);
            checkBody(context, elements);
            return LLVMStructType::getNewIdentified(context.get(), name, elements, packed);
          },
          nb::arg("name"), nb::arg("elements"), nb::kw_only(), packedArg, contextArg(),
          "A struct with a body. Its name gets a suffix if another struct has it.")
      .method("set_body", setBody, nb::arg("elements"), nb::kw_only(), packedArg)
      .property("name",
                [](LLVMStructType self) {
                  return self.isIdentified() ? std::optional(self.getName()) : std::nullopt;
                })
      .property("body",
                [](LLVMStructType self) {
                  return self.isOpaque() ? std::nullopt : std::optional(Types(self.getBody()));
                })
      .property("packed", [](LLVMStructType self) { return self.isPacked(); })
      .property("opaque", [](LLVMStructType self) { return self.isOpaque(); });
}

static LLVMArrayType getArray(mlir::Type element, uint64_t count) {
  return buildDialectObject<LLVMArrayType>(Context::of(element.getContext()), [&](auto emitError) {
    return LLVMArrayType::getChecked(emitError, element, count);
  });
}

static LLVMFunctionType getFunction(mlir::Type result, const Types &arguments, bool isVarArg) {
  Context &context = Context::of(result.getContext());
  context.ownAll(arguments, "argument_types");
  return buildDialectObject<LLVMFunctionType>(context, [&](auto emitError) {
    return LLVMFunctionType::getChecked(emitError, result, llvm::ArrayRef(arguments), isVarArg);
  });
}

static void bindArrayAndFunctionTypes(nb::module_ &module) {
  createSubclass<LLVMArrayType>(module, "ArrayType", {.doc = "A fixed number of elements."})
      .staticMethod("get", getArray, nb::arg("element_type"), nb::arg("num_elements"))
      .property("element_type", [](LLVMArrayType self) { return self.getElementType(); })
      .property("num_elements", [](LLVMArrayType self) { return self.getNumElements(); });

  createSubclass<LLVMFunctionType>(module, "FunctionType", {.doc = "The type of an llvm.func."})
      .staticMethod("get", getFunction, nb::arg("result_type"), nb::arg("argument_types"),
                    nb::kw_only(), nb::arg("is_var_arg") = false)
      .property("return_type", [](LLVMFunctionType self) { return self.getReturnType(); })
      .property("inputs", [](LLVMFunctionType self) { return Types(self.getParams()); })
      .property("num_inputs", [](LLVMFunctionType self) { return self.getNumParams(); })
      .property("is_var_arg", [](LLVMFunctionType self) { return self.isVarArg(); });
}

void bindLLVM(nb::module_ &module) {
  bindStructType(module);
  bindArrayAndFunctionTypes(module);

  createSubclass<LLVMPointerType>(module, "PointerType", {.doc = "An untyped pointer."})
      .staticMethod(
          "get",
          [](std::optional<unsigned> addressSpace, DefaultContext context) {
            return LLVMPointerType::get(contextFor<LLVMPointerType>(*context),
                                        addressSpace.value_or(0));
          },
          nb::arg("address_space") = nb::none(), nb::kw_only(), contextArg())
      .property("address_space", [](LLVMPointerType self) { return self.getAddressSpace(); });
}

} // namespace keel
