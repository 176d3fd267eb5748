// LLVM takes itself for the program. It installs handlers for a dozen signals whenever it writes a
// file, and loads libraries so that their symbols replace those of any other LLVM. The linker sends
// those calls here.

#include "compat/ProcessState.h"

#include <dlfcn.h>

// The linker fixes these names.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

decltype(dlopen) __real_dlopen;

void *__wrap_dlopen(const char *path, int flags) {
  return __real_dlopen(path, flags & ~RTLD_GLOBAL);
}

/// Stands for each function that would install LLVM's handlers; Wrappers.cmake lists them. The
/// one that has a result reads false as success.
[[gnu::used]] bool keelLeaveSignalsAlone() { return false; }
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

void keel::makeSymbolsGlobal(const char *path) {
  __real_dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
}
