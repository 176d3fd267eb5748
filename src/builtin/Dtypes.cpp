#include "builtin/Dtypes.h"

#include "python/Conversions.h"

#include "mlir/IR/BuiltinTypes.h"

#include <limits>

using namespace mlir;

namespace keel {
namespace {

template <unsigned Width, IntegerType::SignednessSemantics Signedness>
Type integer(MLIRContext *context) {
  return IntegerType::get(context, Width, Signedness);
}

template <typename T>
Type real(MLIRContext *context) {
  return T::get(context);
}

template <typename T>
Type complex(MLIRContext *context) {
  return ComplexType::get(T::get(context));
}

using LongDoubleType =
    std::conditional_t<std::numeric_limits<long double>::digits == 64, Float80Type, Float128Type>;

constexpr Dtype dtypes[] = {
    {"float32", "f", real<Float32Type>},
    {"float64", "d", real<Float64Type>},
    {"float16", "e", real<Float16Type>},
    {"bool", "?", integer<1, IntegerType::Signless>},
    {"int8", "b", integer<8, IntegerType::Signed>},
    {"int16", "h", integer<16, IntegerType::Signed>},
    {"int32", "i", integer<32, IntegerType::Signed>},
    {"int64", "q", integer<64, IntegerType::Signed>},
    {"uint8", "B", integer<8, IntegerType::Unsigned>},
    {"uint16", "H", integer<16, IntegerType::Unsigned>},
    {"uint32", "I", integer<32, IntegerType::Unsigned>},
    {"uint64", "Q", integer<64, IntegerType::Unsigned>},
    {"complex64", "Zf", complex<Float32Type>},
    {"complex128", "Zd", complex<Float64Type>},
    {"longdouble", "g", real<LongDoubleType>},
    {"clongdouble", "Zg", complex<LongDoubleType>},
    {"bfloat16", nullptr, real<BFloat16Type>},
    {"float8_e3m4", nullptr, real<Float8E3M4Type>},
    {"float8_e4m3", nullptr, real<Float8E4M3Type>},
    {"float8_e4m3b11fnuz", nullptr, real<Float8E4M3B11FNUZType>},
    {"float8_e4m3fn", nullptr, real<Float8E4M3FNType>},
    {"float8_e4m3fnuz", nullptr, real<Float8E4M3FNUZType>},
    {"float8_e5m2", nullptr, real<Float8E5M2Type>},
    {"float8_e5m2fnuz", nullptr, real<Float8E5M2FNUZType>},
    {"float8_e8m0fnu", nullptr, real<Float8E8M0FNUType>},
    {"float6_e2m3fn", nullptr, real<Float6E2M3FNType>},
    {"float6_e3m2fn", nullptr, real<Float6E3M2FNType>},
    {"float4_e2m1fn", nullptr, real<Float4E2M1FNType>},
    {"complex32", nullptr, complex<Float16Type>},
    {"bcomplex32", nullptr, complex<BFloat16Type>},
    {"int1", nullptr, integer<1, IntegerType::Signed>},
    {"int2", nullptr, integer<2, IntegerType::Signed>},
    {"int4", nullptr, integer<4, IntegerType::Signed>},
    {"uint1", nullptr, integer<1, IntegerType::Unsigned>},
    {"uint2", nullptr, integer<2, IntegerType::Unsigned>},
    {"uint4", nullptr, integer<4, IntegerType::Unsigned>},
};

template <typename Predicate>
const Dtype *findIf(Predicate predicate) {
  const Dtype *found = llvm::find_if(dtypes, predicate);
  return found == std::end(dtypes) ? nullptr : found;
}

const Dtype *findByFormat(StringRef format, Py_ssize_t itemSize) {
  // The size of C's long and size_t depends on the platform and on the format's prefix.
  if (format == "l" || format == "n")
    format = itemSize == 8 ? "q" : "i";
  else if (format == "L" || format == "N")
    format = itemSize == 8 ? "Q" : "I";
  return findIf([&](const Dtype &dtype) {
    return dtype.format && format.starts_with(*dtype.format) && dtype.format == format;
  });
}

/// Whether an item is or holds a PyObject *. The names of a record's fields stand between colons.
bool mentionsObjects(StringRef format) {
  for (; !format.empty(); format = format.split(':').second.split(':').second)
    if (format.split(':').first.contains('O'))
      return true;
  return false;
}

} // namespace

const Dtype *findDtype(Type element) {
  MLIRContext *context = element.getContext();
  if (element.isIndex())
    element = IntegerType::get(context, 64, IntegerType::Signed);
  else if (element.isSignlessInteger() && !element.isInteger(1))
    element = IntegerType::get(context, element.getIntOrFloatBitWidth(), IntegerType::Signed);
  return findIf([&](const Dtype &dtype) { return dtype.type(context) == element; });
}

TypedBuffer::TypedBuffer(nb::handle array, StringRef argument) {
  try {
    buffer.emplace(array, argument, PyBUF_RECORDS_RO);
  } catch (const nb::python_error &) {
    // NumPy gives out the items of ml_dtypes and datetimes only if it need not name their format.
    nb::object numpyDtype = nb::getattr(array, "dtype", nb::none());
    if (numpyDtype.is_none())
      throw;
    description = nb::str(numpyDtype.attr("name")).c_str();
    isBigEndian = !nb::bool_(numpyDtype.attr("isnative"));
    holdsObjects = bool(nb::bool_(numpyDtype.attr("hasobject")));
    dtype = findIf([&](const Dtype &known) { return !known.format && known.name == description; });
    buffer.emplace(array, argument, PyBUF_STRIDES);
    return;
  }
  StringRef format = (*buffer)->format ? (*buffer)->format : "B";
  description = format;
  isBigEndian = llvm::any_of(format, [](char c) { return c == '>' || c == '!'; });
  holdsObjects = llvm::is_contained(format, 'O') && mentionsObjects(format);
  auto isPrefix = [](char c) { return llvm::is_contained({'@', '=', '<', '>', '!', '^'}, c); };
  dtype = findByFormat(format.drop_while(isPrefix), (*buffer)->itemsize);
}

} // namespace keel
