#include "plugins/Stamp.h"

#include "mlir/Support/TypeID.h"
#include "llvm/Config/abi-breaking.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/TypeName.h"

#include <string_view>

// Raise this with any change to Stamp.h or Kind.h, to how symbols are named, or to what the modules
// of `mlir-pygen --plugin` call.
#define KEEL_INTERFACE "1"

namespace keel::plugins {

/// Has the shapes of MLIR's traits.
template <unsigned count, typename... Others>
struct Sample {
  template <typename Concrete, typename Default = long>
  struct Trait {};
};

namespace {

/// As TypeID::get() names a trait.
template <template <typename...> class Trait>
constexpr std::string_view spell() {
  struct Empty {};
  return llvm::getTypeName<Trait<Empty>>();
}

template <size_t size>
constexpr std::array<char, size> padded(std::string_view text) {
  std::array<char, size> field{};
  for (size_t i = 0; i < text.size() && i < size; ++i)
    field[i] = text[i];
  return field;
}

constexpr std::string_view macros = ""
#ifdef NDEBUG
                                    " NDEBUG"
#endif
#if _GLIBCXX_USE_CXX11_ABI
                                    " _GLIBCXX_USE_CXX11_ABI"
#endif
#ifdef _GLIBCXX_DEBUG
                                    " _GLIBCXX_DEBUG"
#endif
#if LLVM_ENABLE_ABI_BREAKING_CHECKS
                                    " LLVM_ENABLE_ABI_BREAKING_CHECKS"
#endif
#if MLIR_USE_FALLBACK_TYPE_IDS
                                    " MLIR_USE_FALLBACK_TYPE_IDS"
#endif
    ;

} // namespace

[[gnu::used, gnu::retain, gnu::section(KEEL_STAMP_SECTION)]]
constexpr Stamp stamp{
    padded<64>(KEEL_SERIES " (interface " KEEL_INTERFACE ")"), padded<32>(LLVM_VERSION_STRING),
    padded<256>(spell<Sample<2, unsigned long, Sample<1>>::Trait>()), padded<128>(macros)};

} // namespace keel::plugins
