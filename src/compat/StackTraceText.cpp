// MLIR's parser formats a message for each op, in case LLVM's crash handler should print it. Keel
// never installs that handler, so the linker sends the parser here.

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/PrettyStackTrace.h"

namespace keel {
namespace {

/// Laid out like a PrettyStackTraceFormat, as which the parser destroys it.
struct EmptyEntry final : llvm::PrettyStackTraceEntry {
  void print(llvm::raw_ostream &) const override {}

  llvm::SmallVector<char, 32> text;
};
static_assert(sizeof(EmptyEntry) == sizeof(llvm::PrettyStackTraceFormat));

} // namespace

void makeTraceEntry(void *self, const char *,
                    ...) asm("__wrap__ZN4llvm22PrettyStackTraceFormatC1EPKcz");

// NOLINTNEXTLINE(modernize-avoid-variadic-functions)
void makeTraceEntry(void *self, const char *, ...) { new (self) EmptyEntry; }

} // namespace keel
