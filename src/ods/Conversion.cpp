#include "ods/Conversion.h"

#include "builtin/AttributeBuilders.h"
#include "ir/DefaultArguments.h"
#include "ods/BoundSpec.h"
#include "ods/RunTimeOp.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/DenseSet.h"

using llvm::StringRef;
using namespace nanobind::literals;

namespace keel::ods {
namespace {

nb::handle argumentError;
nb::handle resultListClass;

/// Attribute builders whose result depends only on the value. They live until the interpreter ends.
llvm::DenseSet<PyObject *> &pureBuilders() {
  static auto *builders = new llvm::DenseSet<PyObject *>;
  return *builders;
}

/// What pure builders have made of numbers and strings, by identity. An enum's attribute is made by
/// parsing, which costs several times as much as a whole op.
struct RememberedAttributes : Context::State {
  static constexpr size_t limit = 4096;
  struct Entry {
    nb::object value;
    mlir::Attribute attribute;
  };

  int traverse(visitproc visit, void *arg) override {
    for (auto &[key, entry] : entries)
      Py_VISIT(entry.value.ptr());
    return 0;
  }
  void clear() override { auto dropped = std::move(entries); }

  llvm::DenseMap<std::pair<PyObject *, PyObject *>, Entry> entries;
};

} // namespace

void throwBadArgument(StringRef argument, StringRef expected, nb::handle found) {
  StringRef className = found.is_none() ? "None" : Py_TYPE(found.ptr())->tp_name;
  throwError(argumentError.ptr(), llvm::formatv("{0} must be {1}, not {2}", argument, expected,
                                                className.substr(className.rfind('.') + 1)));
}

bool isResultList(nb::handle object) { return object.type().is(resultListClass); }

ValueRef readStandIn(nb::handle object, StringRef argument) {
  if (const OpRef *op = asOp(object)) {
    mlir::Operation *source = op->get();
    if (source->getNumResults() != 1)
      throwValueError("{0} must be one value, but {1} has {2} results", argument, source->getName(),
                      source->getNumResults());
    return ValueRef::result(*op, 0);
  }
  if (!isResultList(object))
    throwBadArgument(argument, "a Value or an op with one result", object);
  return toValue(object, argument);
}

nb::object iteratorOver(nb::handle object, StringRef argument, StringRef expected) {
  if (!Py_TYPE(object.ptr())->tp_iter && !PySequence_Check(object.ptr()))
    throwBadArgument(argument, expected, object);
  return stealOrThrow(PyObject_GetIter(object.ptr()));
}

static mlir::Attribute callBuilder(const nb::object &builder, nb::handle value, StringRef argument,
                                   Context &context) {
  auto &remembered = context.state<RememberedAttributes>();
  std::pair key(builder.ptr(), value.ptr());
  if (auto found = remembered.entries.find(key); found != remembered.entries.end())
    return found->second.attribute;

  // The builder may replace itself.
  nb::object result = nb::borrow(builder)(value, "context"_a = context.object());
  if (result.is_none())
    return {};
  std::optional<mlir::Attribute> attribute = unwrap<mlir::Attribute>(result);
  if (!attribute)
    throwBadArgument("what its builder returns", "an Attribute", result);
  context.own(*attribute, argument);

  // Text stays opaque only until its dialect is loaded.
  if ((PyLong_Check(value.ptr()) || PyUnicode_Check(value.ptr())) &&
      pureBuilders().contains(key.first) && !llvm::isa<mlir::OpaqueAttr>(*attribute)) {
    if (remembered.entries.size() >= RememberedAttributes::limit)
      remembered.clear();
    remembered.entries.insert({key, {nb::borrow(value), *attribute}});
  }
  return *attribute;
}

mlir::Attribute buildAttribute(const AttributeBuilder &builder, nb::handle value,
                               StringRef argument, Context &context) {
  return builder.native ? builder.native(value, context)
                        : callBuilder(builder.callable, value, argument, context);
}

static mlir::Attribute build(const OpSpec &spec, const Member &member, nb::handle value,
                             StringRef argument, Context &context) {
  const AttributeBuilder &own = *member.dialectBuilder;
  const AttributeBuilder &builder = own.callable && !own.isAlias ? own : *member.builder;
  const RunTimeOp *defined = RunTimeOp::of(BoundSpec::in(context, spec).name());
  if (!builder.callable && !defined) {
    // An unnamed constraint, such as that of a function's type, has no builder.
    if (std::optional<mlir::Type> type = unwrap<mlir::Type>(value))
      return mlir::TypeAttr::get(context.own(*type, argument));
    throwBadArgument(argument, "an Attribute", value);
  }
  try {
    if (mlir::Attribute made =
            defined ? defined->convert(member.name, value, bool(builder.callable), context)
                    : nullptr)
      return made;
    if (!builder.callable)
      throwBadArgument(argument, "an Attribute", value);
    return buildAttribute(builder, value, argument, context);
  } catch (const Error &error) {
    error.restore((spec.name + ": " + argument).str());
    throw nb::python_error();
  } catch (nb::python_error &error) {
    error.value().attr("add_note")(
        llvm::formatv("while making {0} of {1}", argument, spec.name).str());
    throw;
  }
}

mlir::Attribute readAttribute(const OpSpec &spec, const Member &member, nb::handle value,
                              StringRef argument, Context &context) {
  if (value.is_none())
    return {};
  if (member.arity == Arity::Unit)
    return nb::bool_(value) ? mlir::UnitAttr::get(context.get()) : nullptr;

  std::optional<mlir::Attribute> given = unwrap<mlir::Attribute>(value);
  mlir::Attribute attribute =
      given ? context.own(*given, argument) : build(spec, member, value, argument, context);
  // An optional property travels as an array of no or one element.
  if (member.kind == Kind::Property && member.arity == Arity::Optional && attribute &&
      !llvm::isa<mlir::ArrayAttr>(attribute))
    return mlir::ArrayAttr::get(context.get(), attribute);
  return attribute;
}

static BlockRef entryBlock(Self<OpRef> self) {
  mlir::Operation *op = self->get();
  if (op->getNumRegions() == 0 || op->getRegion(0).empty())
    throwIndexError("{0} has no block", op->getName());
  return {&op->getRegion(0).front(), self->tree()};
}

void bindConversion(nb::module_ &ods, nb::module_ &ir) {
  resultListClass = nb::object(ir.attr("OpResultList")).release();
  argumentError =
      stealOrThrow(
          PyErr_NewExceptionWithDoc(
              "mlir._mlir_libs._mlir.ods.ArgumentError",
              "An op builder was given the wrong kind of object.",
              nb::make_tuple(nb::handle(PyExc_TypeError), nb::handle(PyExc_ValueError)).ptr(),
              nullptr))
          .release();
  ods.attr("ArgumentError") = argumentError;
  atInterpreterExit([] {
    for (PyObject *builder : llvm::DenseSet<PyObject *>(std::move(pureBuilders())))
      Py_DECREF(builder);
  });

  ods.def("entry_block", entryBlock, "`op.regions[0].blocks[0]`, in one step.");
  ods.def(
      "entry_arguments",
      [](Self<OpRef> op, unsigned start) {
        return Annotated<"mlir.ir.BlockArgumentList">{argumentList(entryBlock(op), start)};
      },
      "`entry_block(op).arguments[start:]`, in one step.");
  ods.def(
      "remember_results_of",
      [](nb::callable builder) { pureBuilders().insert(builder.release().ptr()); }, "builder"_a,
      "Lets op constructors reuse what an attribute builder made of the same number or string.");
  ods.def(
      "get_op_result_or_value",
      [](nb::handle arg) -> nb::object {
        if (isResultList(arg) && nb::len(arg) > 1)
          return arg[nb::int_(0)];
        return asValue(arg) ? nb::borrow(arg) : wrap(readStandIn(arg, "arg"));
      },
      "arg"_a.none(),
      nb::sig(
          "def get_op_result_or_value(arg: mlir.ir.Value | mlir.ir.Operation | mlir.ir.OpView | "
          "mlir.ir.OpResultList) -> mlir.ir.Value"),
      "A value as it is, the only result of an op, or the first in a list of results.");
  ods.def(
      "get_default_loc_context",
      [](nb::handle location) -> nb::object {
        if (!location.is_none())
          return nb::borrow(Context::of(resolveLocation(location).getContext()).object());
        return nb::borrow((*DefaultContext()).object());
      },
      "location"_a = nb::none(),
      nb::sig("def get_default_loc_context(location: mlir.ir.Location | None = None) -> "
              "mlir.ir.Context"),
      "The context of `location`, or else the current one.");
}

} // namespace keel::ods
