// The runtime of an exported object. It is C, needs only the C library, and does for a C caller
// what src/jit/runtime and Function.cpp do for Python. The build turns it into bitcode.

#pragma once

#include "Status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// Compiled code knows a function by this name; see runtime/Abi.h.
#define ABI(name) __asm__("keel_runtime." name)

#define DYNAMIC INT64_MIN

// export/Entry.cpp fills these in. Each field takes eight bytes.

struct Type {
  int64_t isArray, isTensor, isWritten;
  /// Whether the caller gives the address of a scalar.
  int64_t isIndirect;
  int64_t elementBytes, alignment, rank;
  const int64_t *shape;
  /// Null for a dense array in row-major order.
  const int64_t *strides;
  int64_t offset;
  /// Where a result lies in the struct that the code returns.
  int64_t position;
  const char *label;
};

struct Check {
  int64_t status;
  /// The last two are null if the message shows no values.
  const char *pieces[3];
};

struct Function {
  const char *name;
  void (*entry)(void **);
  int64_t numParameters, numResults;
  const struct Type *parameters, *results;
  /// How many values the code takes, and the size of what it returns.
  int64_t numFields, resultBytes;
  const struct Check *checks;
  /// Those of the target, each between commas.
  const char *features;
};

/// A memref's descriptor. Its strides follow its sizes.
struct Descriptor {
  char *allocated, *aligned;
  int64_t offset;
  int64_t sizes[];
};

/// What MLIR stores as the allocation of a global. Arguments get it too: neither may be freed.
#define NOT_ALLOCATED ((char *)0xdeadbeef)

// Call.c

/// Runs `body`, and then frees all that it has allocated and not released.
enum keel_status guard(const struct Function *function,
                       void (*body)(const struct Function *, void *), void *state,
                       struct keel_error *error);
[[noreturn, gnu::format(printf, 2, 3)]] void leave(enum keel_status status, const char *format,
                                                   ...);
void *allocate(size_t alignment, size_t size) ABI("aligned_alloc");
void deallocate(void *allocated) ABI("free");
/// What the `allocated` field of a descriptor stands for. Null for the ticket of a freed buffer.
void *resolve(void *allocated);
bool owns(void *buffer);
/// Makes freeing `buffer` the caller's job.
void release(void *buffer);

// Views.c

struct View {
  /// The element whose indices are all 0.
  char *origin;
  int64_t elementBytes, rank;
  const int64_t *sizes, *strides;
};

struct View viewOf(int64_t rank, const struct Descriptor *descriptor, int64_t elementBytes);
bool isEmpty(struct View view);
bool isDense(struct View view);
bool spansOverlap(struct View first, struct View second);
bool overlapsItself(struct View view);
void setDenseStrides(int64_t rank, const int64_t *sizes, int64_t *strides);
/// A new buffer with the elements in row-major order.
char *denseCopy(struct View view);

// Processor.c

/// One of `features` that this processor lacks, or null.
const char *missingFeature(const char *features);
