#include "builtin/Numbers.h"

#include "context/UniquerCache.h"
#include "ir/FastPath.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace nanobind::literals;
using llvm::APFloat;
using llvm::APInt;

namespace keel {
namespace {

struct RecentInteger {
  Type type;
  int64_t value;
  IntegerAttr attribute;
};

/// Reads an int that needs more than 64 bits, as a signed number.
APInt readWideInteger(nb::handle integer, Type type) {
  auto bits = nb::cast<size_t>(integer.attr("bit_length")());
  if (bits > storedWidth(type) + 128)
    throwValueError("an integer of {0} bits does not fit in {1}", bits, type);
  unsigned size = bits / 8 + 1;
  nb::bytes bytes(integer.attr("to_bytes")(size, "little", "signed"_a = true));
  APInt value(size * 8, 0);
  llvm::LoadIntFromMemory(value, static_cast<const uint8_t *>(bytes.data()), size);
  return value;
}

} // namespace

unsigned storedWidth(Type type) {
  return type.isIndex() ? IndexType::kInternalStorageBitWidth : type.getIntOrFloatBitWidth();
}

APInt fitInteger(const APInt &value, bool isSigned, Type type) {
  unsigned width = storedWidth(type);
  bool negative = isSigned && value.isNegative();
  unsigned needed = negative ? value.getSignificantBits() : value.getActiveBits();
  if (needed <= width)
    return negative ? value.sextOrTrunc(width) : value.zextOrTrunc(width);
  if (needed > 256)
    throwValueError("an integer of {0} bits does not fit in {1}", needed, type);
  throwValueError("{0} does not fit in {1}", llvm::toString(value, 10, isSigned), type);
}

APFloat fitFloat(APFloat value, FloatType type) {
  const llvm::fltSemantics &semantics = type.getFloatSemantics();
  // A format with a NaN but no infinity turns an infinity into its NaN.
  if (!value.isFinite() && !APFloat::semanticsHasNaN(semantics))
    throwValueError("{0} holds only finite values", type);
  if (value.isNegative() && !APFloat::semanticsHasSignedRepr(semantics)) {
    if (!value.isZero() && !value.isNaN())
      throwValueError("{0} holds no negative values", type);
    value.clearSign();
  }
  // LLVM turns the NaN of f8E8M0FNU, which has no significand, into an infinity.
  if (value.isNaN() && !APFloat::hasSignificand(value.getSemantics()))
    return APFloat::getQNaN(semantics);
  bool losesInfo = false;
  value.convert(semantics, APFloat::rmNearestTiesToEven, &losesInfo);
  return value;
}

APInt toAPInt(nb::handle number, Type type) {
  if (!PyIndex_Check(number.ptr()))
    throwWrongType("a value of type " + printed(type), "an integer", number);
  nb::object integer = stealOrThrow(PyNumber_Index(number.ptr()));
  int overflow = 0;
  int64_t narrow = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  APInt value = overflow ? readWideInteger(integer, type) : APInt(64, narrow);
  return fitInteger(value, /*isSigned=*/true, type);
}

double toDouble(nb::handle number) {
  double value = PyFloat_AsDouble(number.ptr());
  if (value == -1 && PyErr_Occurred())
    throw nb::python_error();
  return value;
}

APFloat toAPFloat(nb::handle number, FloatType type) {
  PyNumberMethods *methods = Py_TYPE(number.ptr())->tp_as_number;
  if (!methods || !(methods->nb_float || methods->nb_index))
    throwWrongType("a value of type " + printed(type), "a real number", number);
  double value = toDouble(number);
  return fitFloat(APFloat(value), type);
}

IntegerAttr toIntegerAttr(nb::handle number, Type type) {
  std::optional<int64_t> value = smallInt(number.ptr());
  if (!value)
    return IntegerAttr::get(type, toAPInt(number, type));
  auto &recent = UniquerCache<RecentInteger>::at(Context::of(type.getContext()),
                                                 type.getAsOpaquePointer(), *value);
  if (recent.type != type || recent.value != *value)
    recent = {type, *value,
              IntegerAttr::get(type, fitInteger(APInt(64, *value), /*isSigned=*/true, type))};
  return recent.attribute;
}

FloatAttr toFloatAttr(nb::handle number, FloatType type) {
  return FloatAttr::get(type, toAPFloat(number, type));
}

nb::int_ toPythonInt(const APInt &value, Type type) {
  bool isSigned = !type.isUnsignedInteger();
  if (value.getBitWidth() == 0)
    return nb::int_(0);
  if (value.getBitWidth() <= 64)
    return isSigned ? nb::int_(value.getSExtValue()) : nb::int_(value.getZExtValue());
  APInt whole = isSigned ? value.sext(64 * value.getNumWords()) : value;
  nb::bytes bytes(whole.getRawData(), sizeof(uint64_t) * whole.getNumWords());
  nb::handle intClass(reinterpret_cast<PyObject *>(&PyLong_Type));
  return nb::borrow<nb::int_>(intClass.attr("from_bytes")(bytes, "little", "signed"_a = isSigned));
}

} // namespace keel
