#include "jit/export/Names.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

using llvm::StringRef;

namespace keel::jit {
namespace {

/// The keywords of C and C++, and the lower-case macros of their libraries and compilers.
constexpr llvm::StringLiteral reservedWords =
    "alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char class "
    "co_await co_return co_yield compl complex concept const const_cast consteval constexpr "
    "constinit continue contract_assert decltype default delete do double dynamic_cast else enum "
    "errno explicit export extern false float for friend goto i386 if imaginary inline int linux "
    "long main math_errhandling mutable namespace new noexcept noreturn not not_eq nullptr "
    "offsetof operator or or_eq private protected public register reinterpret_cast requires "
    "restrict return short signed sizeof static static_assert static_cast std stderr stdin stdout "
    "struct switch template this thread_local throw true try typedef typeid typename typeof "
    "typeof_unqual union unix unsigned using virtual void volatile while xor xor_eq";

/// What else the commonest headers declare, and the shared C library has no symbol for.
constexpr llvm::StringLiteral libraryWords =
    "EOF FILE I INFINITY NAN NULL alloca at_quick_exit atexit fpclassify isfinite isgreater "
    "isgreaterequal isless islessequal islessgreater isnormal isunordered pthread_atfork signbit "
    "va_arg va_copy va_end va_list va_start";

/// The header includes <stdint.h> itself.
bool isMacroOfStdint(StringRef name) {
  return llvm::Regex("^(U?INT.+|PTRDIFF|SIG_ATOMIC|SIZE|WCHAR|WINT)_(C|MAX|MIN|WIDTH)$")
      .match(name);
}

bool isReserved(StringRef name) {
  return llvm::is_contained(llvm::split(reservedWords, ' '), name) || name.ends_with("_t") ||
         name == "keel_error" || name == "keel_status";
}

bool isInCLibrary(StringRef name) {
  // It is linked to libc, which is thus searched too.
  static void *libm = dlopen(LIBM_SO, RTLD_LAZY);
  return dlsym(libm, name.str().c_str());
}

bool looksLikeMacro(StringRef name) { return llvm::none_of(name, llvm::isLower); }

/// The runs of letters and digits in `text`, joined by underscores.
std::string identifierIn(StringRef text, StringRef prefixIfNeeded) {
  llvm::SmallVector<StringRef> words;
  for (StringRef rest = text.drop_until(llvm::isAlnum); !rest.empty();
       rest = rest.drop_while(llvm::isAlnum).drop_until(llvm::isAlnum))
    words.push_back(rest.take_while(llvm::isAlnum));
  if (words.empty() || llvm::isDigit(words[0][0]))
    words.insert(words.begin(), prefixIfNeeded);
  std::string name = llvm::join(words, "_");
  return looksLikeMacro(name) ? StringRef(name).lower() : name;
}

} // namespace

StringRef problemOfFunctionName(StringRef name) {
  if (name.empty() || llvm::isDigit(name[0]) ||
      !llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; }))
    return "is no identifier of C";
  if (isReserved(name) || llvm::is_contained(llvm::split(libraryWords, ' '), name) ||
      isMacroOfStdint(name) || name.starts_with("_") || name.starts_with("KEEL_"))
    return "is reserved in C or C++";
  return isInCLibrary(name) ? "would replace a function of the C library" : "";
}

std::string functionNameLike(StringRef wanted) {
  std::string name = identifierIn(wanted, "kernel");
  return problemOfFunctionName(name).empty() ? name : "kernel_" + name + "_";
}

std::string parameterNameLike(StringRef wanted) {
  std::string name = identifierIn(wanted.lower(), "arg");
  return isReserved(name) ? name + "_" : name;
}

} // namespace keel::jit
