// The conversion patterns of a rewrite.RewritePatternSet: the user's own, and MLIR's ready ones.

#include "ods/Adaptors.h"
#include "passes/Bindings.h"
#include "passes/conversion/Conversion.h"

#include "mlir/Dialect/ControlFlow/Transforms/StructuralTypeConversions.h"
#include "mlir/Dialect/Func/Transforms/FuncConversions.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

struct PatternOptions {
  std::string root;
  PatternBenefit benefit;
  nb::handle function, converter;
  bool isOneToN, isRecursive;
};

class PythonConversionPattern final : public RewritePattern {
public:
  PythonConversionPattern(Conversion &conversion, const PatternOptions &options)
      : RewritePattern(options.root, options.benefit, conversion.getContext()),
        conversion(conversion), converter(conversion.converterFor(options.converter)),
        options(options) {
    setHasBoundedRewriteRecursion(options.isRecursive);
  }

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &given) const override {
    auto &rewriter = static_cast<ConversionPatternRewriter &>(given);
    Remapper::Groups operands;
    if (failed(conversion.remap(op, &converter, rewriter, operands)))
      return failure();
    for (auto [index, values] : llvm::enumerate(operands)) {
      if (values.size() != 1 && !options.isOneToN) {
        conversion.noteReason(op->getLoc(),
                              llvm::formatv("operand #{0} has become {1} values, and the pattern "
                                            "was not added with one_to_n=True",
                                            index, values.size()));
        return failure();
      }
    }
    return conversion.callPattern(op, rewriter, &converter, [&](nb::handle view, nb::handle lent) {
      nb::object adaptor = ods::makeAdaptor(view, wrapOperands(operands));
      return invoke(options.function, {view, adaptor, options.converter, lent});
    });
  }

private:
  nb::list wrapOperands(const Remapper::Groups &operands) const {
    nb::list all;
    for (ArrayRef<Value> values : operands) {
      nb::list group = options.isOneToN ? nb::list() : all;
      for (Value value : values)
        group.append(conversion.wrapValue(value));
      if (options.isOneToN)
        all.append(group);
    }
    return all;
  }

  Conversion &conversion;
  const TypeConverter &converter;
  const PatternOptions &options;
};

void addConversion(PatternSet &self, nb::handle root, const nb::callable &function,
                   ConverterArgument converter, int64_t benefit, bool isOneToN, bool isRecursive) {
  PatternOptions options{readOpName(root, "root", self.getContext()),
                         readBenefit(benefit),
                         function,
                         converter.h,
                         isOneToN,
                         isRecursive};
  self.addConversion(
      [options = std::move(options)](Conversion &conversion, RewritePatternSet &patterns) {
        patterns.add<PythonConversionPattern>(conversion, options);
      },
      {function, converter.h});
}

/// MLIR's own pattern leaves the attributes of arguments and results at their old positions.
class SignaturePattern final : public ConversionPattern {
public:
  SignaturePattern(const TypeConverter &converter, StringRef root, PatternBenefit benefit,
                   MLIRContext *context)
      : ConversionPattern(converter, root, benefit, context) {}

  using ConversionPattern::matchAndRewrite;
  LogicalResult matchAndRewrite(Operation *op, ArrayRef<ValueRange>,
                                ConversionPatternRewriter &rewriter) const override {
    auto function = cast<FunctionOpInterface>(op);
    auto type = dyn_cast<FunctionType>(function.getFunctionType());
    Parts inputs, results;
    if (!type || !convert(type.getInputs(), function.getArgAttrsAttr(), inputs) ||
        !convert(type.getResults(), function.getResAttrsAttr(), results))
      return failure();
    if (!function.isExternal()) {
      std::optional<TypeConverter::SignatureConversion> entry =
          typeConverter->convertBlockSignature(&function.front());
      if (!entry)
        return failure();
      rewriter.applySignatureConversion(&function.front(), *entry, typeConverter);
    }
    rewriter.modifyOpInPlace(op, [&] {
      function.setFunctionTypeAttr(TypeAttr::get(type.clone(inputs.types, results.types)));
      function_interface_impl::setAllArgAttrDicts(function, inputs.attributes);
      function_interface_impl::setAllResultAttrDicts(function, results.attributes);
    });
    return success();
  }

private:
  struct Parts {
    SmallVector<Type> types;
    SmallVector<Attribute> attributes;
  };

  /// Each part of a type gets the attributes of the whole.
  bool convert(TypeRange types, ArrayAttr attributes, Parts &parts) const {
    for (auto [index, type] : llvm::enumerate(types)) {
      if (failed(typeConverter->convertType(type, parts.types)))
        return false;
      parts.attributes.resize(parts.types.size(), attributes ? attributes[index] : nullptr);
    }
    return true;
  }
};

/// Some patterns, and the rules under which the ops that they convert are legal.
struct Ready {
  std::function<void(const TypeConverter &, RewritePatternSet &, PatternBenefit)> addPatterns;
  std::function<void(const TypeConverter &, ConversionTarget &, MLIRContext *)> addRules;
};

void addReady(PatternSet &self, const Ready &ready, ConverterArgument given, TargetRules *rules,
              int64_t benefit) {
  if (rules && &rules->context != &self.getContext())
    throwValueError("the target belongs to another context");
  nb::handle converter = given.h;
  self.addConversion(
      [add = ready.addPatterns, converter,
       checked = readBenefit(benefit)](Conversion &conversion, RewritePatternSet &patterns) {
        add(conversion.converterFor(converter), patterns, checked);
      },
      converter);
  if (rules)
    rules->add(
        [add = ready.addRules, converter](Conversion &conversion, ConversionTarget &target) {
          add(conversion.converterFor(converter), target, conversion.getContext());
        },
        converter);
}

/// Makes the op legal when the types of its operands and results are.
auto legalByTypes(StringLiteral name) {
  return [name](const TypeConverter &converter, ConversionTarget &target, MLIRContext *context) {
    target.addDynamicallyLegalOp(OperationName(name, context),
                                 [&](Operation *op) { return converter.isLegal(op); });
  };
}

Ready functions(PatternSet &self, nb::handle root) {
  std::string name = readOpName(root, "root", self.getContext());
  if (!OperationName(name, self.getContext().get()).hasInterface<FunctionOpInterface>())
    throwValueError("root is '{0}', which does not implement FunctionOpInterface", name);
  return {[name](const TypeConverter &converter, RewritePatternSet &set, PatternBenefit benefit) {
            set.add<SignaturePattern>(converter, name, benefit, set.getContext());
          },
          [name](const TypeConverter &converter, ConversionTarget &target, MLIRContext *context) {
            target.addDynamicallyLegalOp(
                OperationName(name, context), [&](Operation *op) -> std::optional<bool> {
                  // Python may have made it, and it has not been verified yet.
                  auto type = op->getAttrOfType<TypeAttr>("function_type");
                  auto signature = type ? dyn_cast<FunctionType>(type.getValue()) : nullptr;
                  return signature && converter.isSignatureLegal(signature);
                });
          }};
}

Ready calls() {
  return {[](const TypeConverter &converter, RewritePatternSet &set, PatternBenefit benefit) {
            populateCallOpTypeConversionPattern(set, converter, benefit);
          },
          legalByTypes("func.call")};
}

Ready returns() {
  return {[](const TypeConverter &converter, RewritePatternSet &set, PatternBenefit benefit) {
            populateReturnOpTypeConversionPattern(set, converter, benefit);
          },
          legalByTypes("func.return")};
}

Ready branches() {
  return {cf::populateCFStructuralTypeConversions,
          [](const TypeConverter &converter, ConversionTarget &target, MLIRContext *) {
            cf::populateCFStructuralTypeConversionTarget(converter, target);
          }};
}

Ready structuredControlFlow() {
  return {scf::populateSCFStructuralTypeConversions,
          [](const TypeConverter &converter, ConversionTarget &target, MLIRContext *) {
            scf::populateSCFStructuralTypeConversionTarget(converter, target);
          }};
}

template <Ready (*make)()>
void add(PatternSet &self, ConverterArgument converter, TargetRules *target, int64_t benefit) {
  addReady(self, make(), converter, target, benefit);
}

void addFunctions(PatternSet &self, ConverterArgument converter, TargetRules *target,
                  int64_t benefit, const Annotated<"type | str"> &root) {
  addReady(self, functions(self, root.object), converter, target, benefit);
}

void addAll(PatternSet &self, ConverterArgument converter, TargetRules *target, int64_t benefit) {
  for (const Ready &ready : {functions(self, nb::str("func.func")), calls(), returns(), branches(),
                             structuredControlFlow()})
    addReady(self, ready, converter, target, benefit);
}

} // namespace

void bindConversionPatterns(nb::module_ &rewrite) {
  auto cls = nb::borrow<nb::class_<PatternSet>>(rewrite.attr("RewritePatternSet"));
  cls.def(
      "add_conversion", addConversion, "root"_a, "fn"_a, "type_converter"_a, "benefit"_a = 1,
      nb::kw_only(), "one_to_n"_a = false, "recursive"_a = false,
      nb::sig("def add_conversion(self, root: type | str, fn: collections.abc.Callable[["
              "typing.Any, typing.Any, TypeConverter, ConversionPatternRewriter], bool | None], "
              "type_converter: TypeConverter, benefit: int = 1, *, one_to_n: bool = False, "
              "recursive: bool = False) -> None"),
      "Adds `fn(op, adaptor, type_converter, rewriter)`, whose adaptor holds the converted "
      "operands: with `one_to_n`, a list for each. It returns True if it does not match. With "
      "`recursive` it is also tried on the ops that it makes.");

  auto define = [&](const char *name, auto function, const char *doc, const auto &...extra) {
    cls.def(name, function, "type_converter"_a, "target"_a.none() = nb::none(), "benefit"_a = 1,
            extra..., doc);
  };
  define("add_structural_conversions", addAll,
         "Adds patterns that convert the types of func.func, calls, returns, branches and "
         "scf. `target`, if given, learns that these ops are legal when their types are.");
  define("add_function_conversion", addFunctions,
         "The part of add_structural_conversions for the signatures of `root`, a function op.",
         nb::kw_only(), "root"_a = "func.func");
  define("add_call_conversion", add<calls>,
         "The part of add_structural_conversions for func.call.");
  define("add_return_conversion", add<returns>,
         "The part of add_structural_conversions for func.return.");
  define("add_branch_conversion", add<branches>,
         "The part of add_structural_conversions for cf.br, cf.cond_br, cf.switch and the blocks "
         "that they lead to.");
  define("add_scf_conversion", add<structuredControlFlow>,
         "The part of add_structural_conversions for the loops and conditions of scf.");
}

} // namespace keel
