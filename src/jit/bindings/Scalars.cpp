#include "jit/bindings/Scalars.h"

#include "jit/bindings/Arrays.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/MathExtras.h"

#include <bit>
#include <cstring>

namespace keel::jit {
namespace {

using enum Element::Kind;

static_assert(std::endian::native == std::endian::little, "narrow integers are the low bytes");

template <typename T>
T load(const void *from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void store(T value, void *to) {
  std::memcpy(to, &value, sizeof value);
}

const llvm::fltSemantics &halfSemantics(Element element) {
  return element.kind == BFloat ? llvm::APFloat::BFloat() : llvm::APFloat::IEEEhalf();
}

[[noreturn]] void throwOutOfRange(const Parameter &parameter) {
  PyErr_Clear();
  throwValueError("{0} is out of range for {1}", parameter.label, parameter.spelling);
}

/// A signless integer may fit under either reading.
uint64_t integerBits(nb::handle number, const Parameter &parameter) {
  Element element = parameter.element;
  unsigned width = element.kind == Bool ? 1 : 8 * element.bytes;
  int overflow = 0;
  int64_t value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (!overflow && (element.kind == Signed || element.kind == Signless) &&
      llvm::isIntN(width, value))
    return value;
  uint64_t bits = PyLong_AsUnsignedLongLong(number.ptr());
  if (PyErr_Occurred() || element.kind == Signed || !llvm::isUIntN(width, bits))
    throwOutOfRange(parameter);
  return bits;
}

void writeFloat(double value, Element element, void *to) {
  if (element.bytes == sizeof(double))
    return store(value, to);
  if (element.bytes == sizeof(float))
    return store(static_cast<float>(value), to);
  llvm::APFloat rounded(value);
  bool inexact = false;
  rounded.convert(halfSemantics(element), llvm::RoundingMode::NearestTiesToEven, &inexact);
  store<uint16_t>(rounded.bitcastToAPInt().getZExtValue(), to);
}

double readFloat(Element element, const void *from) {
  if (element.bytes == sizeof(double))
    return load<double>(from);
  if (element.bytes == sizeof(float))
    return load<float>(from);
  return llvm::APFloat(halfSemantics(element), llvm::APInt(16, load<uint16_t>(from)))
      .convertToDouble();
}

Element partOf(Element complex) { return {Float, complex.bytes / 2}; }

} // namespace

void writeScalar(nb::handle object, const Parameter &parameter, void *to) {
  Element element = parameter.element;
  nb::object number = unwrapNumPyScalar(object);
  bool isInteger = PyLong_Check(number.ptr());
  bool isReal = isInteger || PyFloat_Check(number.ptr());
  auto expect = [&](bool fits, const char *noun) {
    if (!fits)
      throwWrongType(parameter.label, (noun + (" for " + parameter.spelling)), object);
  };

  if (element.kind == Float || element.kind == BFloat || element.kind == Complex) {
    if (element.kind == Complex)
      expect(isReal || PyComplex_Check(number.ptr()), "a number");
    else
      expect(isReal, "a real number");
    Py_complex value =
        isReal ? Py_complex{PyFloat_AsDouble(number.ptr()), 0} : PyComplex_AsCComplex(number.ptr());
    if (PyErr_Occurred())
      throwOutOfRange(parameter);
    if (element.kind != Complex)
      return writeFloat(value.real, element, to);
    writeFloat(value.real, partOf(element), to);
    return writeFloat(value.imag, partOf(element), static_cast<char *>(to) + element.bytes / 2);
  }
  expect(isInteger, element.kind == Bool ? "a bool" : "an integer");
  uint64_t bits = integerBits(number, parameter);
  std::memcpy(to, &bits, element.bytes);
}

nb::object readScalar(Element element, const void *from) {
  if (element.kind == Float || element.kind == BFloat)
    return nb::float_(readFloat(element, from));
  if (element.kind == Complex)
    return stealOrThrow(PyComplex_FromDoubles(
        readFloat(partOf(element), from),
        readFloat(partOf(element), static_cast<const char *>(from) + element.bytes / 2)));
  uint64_t bits = 0;
  std::memcpy(&bits, from, element.bytes);
  if (element.kind == Bool)
    return nb::bool_(bits & 1);
  if (element.kind == Unsigned)
    return nb::int_(bits);
  return nb::int_(llvm::SignExtend64(bits, 8 * element.bytes));
}

} // namespace keel::jit
