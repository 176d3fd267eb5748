// What compiled code and the runtime know of each other.

#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/MemoryBuffer.h"

#include <string>
#include <vector>

namespace keel::jit {

/// Defined symbols get this prefix, so that a function called @exp or @free is not taken for
/// libc's.
inline constexpr llvm::StringLiteral symbolPrefix = "keel.";

/// A larger `memref.alloca` goes on the heap.
inline constexpr int64_t maxAllocaBytes = 4096;

/// Something that compiled code makes sure of as it runs.
struct Check {
  enum class Kind { Assertion, Value, Bounds, Division, Memory };
  Kind kind;
  /// The message: one piece, or three that go around the two values given to `abi::require`.
  std::vector<std::string> pieces;

  std::string message(int64_t first, int64_t second) const {
    if (pieces.size() == 1)
      return pieces[0];
    return pieces[0] + std::to_string(first) + pieces[1] + std::to_string(second) + pieces[2];
  }
};

inline constexpr uint64_t constantAlignment = 64;

/// The contents of an external global, such as a network's weights, at a multiple of
/// `constantAlignment`.
struct ExternalConstant {
  std::string symbol;
  std::unique_ptr<llvm::MemoryBuffer> bytes;
};

/// Runs the steps of a kernel from `first` up to `end`. No two steps write the same element.
using Task = void (*)(void *state, int64_t first, int64_t end);

/// The part of a call's state that compiled code reads and writes itself.
struct Limits {
  /// A function that finds the stack pointer below this calls `abi::overflow`.
  uintptr_t stackEnd = 0;
  /// How many functions have been entered.
  uint64_t entries = 0;
};

/// The functions of the runtime. A `buffer` is an unranked memref and the size of its elements.
namespace abi {

inline constexpr llvm::StringLiteral prefix = "keel_runtime.";

/// (i1 holds, check, first, second). Becomes a branch to `fail` only in LLVM IR: until then a check
/// is one op without regions, which is cheap to keep and easy to move.
inline constexpr llvm::StringLiteral require = "keel_runtime.require";
/// (check, first, second), which does not return.
inline constexpr llvm::StringLiteral fail = "keel_runtime.fail";
/// (), which does not return.
inline constexpr llvm::StringLiteral overflow = "keel_runtime.overflow";
/// (), which returns unless the call has been interrupted.
inline constexpr llvm::StringLiteral poll = "keel_runtime.poll";
/// () -> Limits *
inline constexpr llvm::StringLiteral limits = "keel_runtime.limits";

/// (task, state, count, work), which runs the steps from 0 up to `count`, in any order and on any
/// threads. `work` is an estimate of the cycles that all of them take.
inline constexpr llvm::StringLiteral parallel = "keel_runtime.parallel";

/// How the names of what the schedule adds to a module begin. A shared kernel takes (first, end,
/// work, ...), and is called with all its steps. Only in LLVM IR does that become `parallel`.
inline constexpr llvm::StringLiteral constant = "keel_runtime.constant.";
inline constexpr llvm::StringLiteral kernel = "keel_runtime.kernel.";
inline constexpr llvm::StringLiteral sharedKernel = "keel_runtime.shared_kernel.";

/// The attribute of a kernel that the schedule has optimised as it wrote it. It comes with
/// noinline.
inline constexpr llvm::StringLiteral optimizedKernel = "keel-optimized";

inline bool isKernel(llvm::StringRef name) {
  return name.starts_with(kernel) || name.starts_with(sharedKernel);
}

/// (allocation) -> a ticket that stands for it. Unlike an address, a ticket is never used again.
inline constexpr llvm::StringLiteral issueTicket = "keel_runtime.issue_ticket";
/// (allocation or ticket) -> 1 if it has been freed
inline constexpr llvm::StringLiteral isFreed = "keel_runtime.is_freed";

/// (buffer) -> the address of its first byte, and of the one after its last
inline constexpr llvm::StringLiteral firstByte = "keel_runtime.first_byte";
inline constexpr llvm::StringLiteral endByte = "keel_runtime.end_byte";
/// (buffer) -> 1 if it has the identity layout
inline constexpr llvm::StringLiteral isDense = "keel_runtime.is_dense";
/// (buffer, buffer) -> 1 if they have a byte in common
inline constexpr llvm::StringLiteral overlap = "keel_runtime.overlap";

} // namespace abi
} // namespace keel::jit
