#include "define/cpp/Datum.h"

#include "builtin/Numbers.h"
#include "ir/Handles.h"
#include "lifetime/OutsideUses.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir;

namespace keel::define {

Subject Datum::subject() const {
  if (is<Type>())
    return std::get<Type>(*this);
  return is<Attribute>() ? Subject(std::get<Attribute>(*this)) : Subject();
}

std::optional<int64_t> Datum::integer() const {
  if (is<int64_t>())
    return std::get<int64_t>(*this);
  if (is<bool>())
    return std::get<bool>(*this);
  return is<APInt>() ? std::get<APInt>(*this).trySExtValue() : std::nullopt;
}

template <typename... Arrays>
static std::optional<List> itemsOfDenseArray(Attribute attribute) {
  std::optional<List> found;
  ((isa<Arrays>(attribute) && (found = Datum(cast<Arrays>(attribute).asArrayRef()).as<List>())),
   ...);
  return found;
}

std::optional<List> Datum::items() const {
  if (is<List>())
    return std::get<List>(*this);
  if (is<Region *>())
    return Datum(llvm::make_pointer_range(*std::get<Region *>(*this))).items();
  if (is<Block *>())
    return Datum(llvm::make_pointer_range(*std::get<Block *>(*this))).items();
  if (auto tuple = as<TupleType>())
    return Datum(tuple->getTypes()).items();
  if (auto array = as<ArrayAttr>())
    return Datum(array->getValue()).items();
  if (!is<Attribute>())
    return std::nullopt;
  return itemsOfDenseArray<DenseBoolArrayAttr, DenseI8ArrayAttr, DenseI16ArrayAttr,
                           DenseI32ArrayAttr, DenseI64ArrayAttr, DenseF32ArrayAttr,
                           DenseF64ArrayAttr>(std::get<Attribute>(*this));
}

bool Datum::isTrue() const {
  if (std::optional<double> number = as<double>())
    return *number != 0;
  return !is<Undefined>() && !is<std::nullptr_t>();
}

bool Datum::equals(const Datum &other) const {
  if (is<APInt>() && other.is<APInt>())
    return APInt::isSameValue(std::get<APInt>(*this), std::get<APInt>(other));
  if (integer() && other.integer())
    return integer() == other.integer();
  if (as<double>() && other.as<double>())
    return as<double>() == other.as<double>();
  if (is<List>() || other.is<List>())
    return items() && other.items() &&
           llvm::equal(*items(), *other.items(), std::mem_fn(&Datum::equals));
  if (other.is<std::string>() && as<StringAttr>())
    return as<StringAttr>()->getValue() == std::get<std::string>(other);
  return std::visit(
      [&]<typename T>(const T &value) {
        if constexpr (llvm::is_one_of<T, Undefined, APInt, List, Lambda>::value)
          return false;
        else
          return other.is<T>() && value == std::get<T>(other);
      },
      static_cast<const variant &>(*this));
}

nb::object toObject(const Datum &datum, Context &context) {
  auto refTo = [&](Operation *op) { return OpRef(op, context); };
  auto convert = llvm::makeVisitor(
      [](Undefined) { return nb::object(nb::none()); },
      [](std::nullptr_t) { return nb::object(nb::none()); },
      [](const Lambda &) { return nb::object(nb::none()); },
      [&](MLIRContext *) { return nb::object(nb::borrow(context.object())); },
      [&](const APInt &number) {
        return nb::object(
            toPythonInt(number, IntegerType::get(context.get(), number.getBitWidth())));
      },
      [](const std::string &text) { return toPython(StringRef(text)); },
      [&](Value value) { return wrap(ValueRef(value, refTo(opAround(value)).tree())); },
      [&](Operation *op) { return wrap(refTo(op)); },
      [&](Region *region) {
        return wrap(RegionRef{refTo(region->getParentOp()), region->getRegionNumber()});
      },
      [&](Block *block) { return wrap(BlockRef(block, refTo(block->getParentOp()).tree())); },
      [&](const List &items) {
        nb::list objects;
        for (const Datum &item : items)
          objects.append(toObject(item, context));
        return nb::object(objects);
      },
      [](auto plain) { return toPython(plain); });
  return std::visit(convert, static_cast<const Datum::variant &>(datum));
}

Datum fromObject(nb::handle object, Context &context) {
  constexpr StringRef argument = "what the function returned";
  if (object.is_none())
    return nullptr;
  if (std::optional<Type> type = unwrap<Type>(object))
    return context.own(*type, argument);
  if (std::optional<Attribute> attribute = unwrap<Attribute>(object))
    return context.own(*attribute, argument);
  if (PyLong_Check(object.ptr()) && !PyBool_Check(object.ptr()))
    return fromPython<int64_t>(object, argument, "an int of 64 bits");
  if (PyFloat_Check(object.ptr()))
    return PyFloat_AS_DOUBLE(object.ptr());
  if (PyUnicode_Check(object.ptr()))
    return fromPython<StringRef>(object, argument, "valid text");
  if (!PyList_Check(object.ptr()) && !PyTuple_Check(object.ptr()))
    return static_cast<bool>(nb::bool_(object));
  if (Py_EnterRecursiveCall(" in a list that a predicate returned"))
    throw nb::python_error();
  auto leave = llvm::scope_exit(Py_LeaveRecursiveCall);
  List items;
  for (nb::handle item : itemsOf(object, argument))
    items.push_back(fromObject(item, context));
  return items;
}

} // namespace keel::define
