#include "compat/ErrorStream.h"

#include "llvm/Support/raw_ostream.h"

#include <utility>

namespace keel {

llvm::raw_fd_ostream &realErrs() asm("__real__ZN4llvm4errsEv");
llvm::raw_fd_ostream &errs() asm("__wrap__ZN4llvm4errsEv");

namespace {

thread_local std::string *capturing = nullptr;

/// It lasts for ever, since a caller may keep the reference.
class CapturingStream final : public llvm::raw_fd_ostream {
public:
  CapturingStream() : raw_fd_ostream(-1, /*shouldClose=*/false, /*unbuffered=*/true) {}

private:
  void write_impl(const char *data, size_t size) override {
    if (capturing)
      capturing->append(data, size);
    else
      realErrs().write(data, size);
  }
};

} // namespace

llvm::raw_fd_ostream &errs() {
  if (!capturing)
    return realErrs();
  static auto &stream = *new CapturingStream;
  return stream;
}

CapturedErrors::CapturedErrors() : outer(std::exchange(capturing, &written)) {}

CapturedErrors::~CapturedErrors() { capturing = outer; }

} // namespace keel
