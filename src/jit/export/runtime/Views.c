// The bytes that a strided array occupies, and copies of it.

#include "Runtime.h"

#include <stdlib.h>
#include <string.h>

struct View viewOf(int64_t rank, const struct Descriptor *descriptor, int64_t elementBytes) {
  return (struct View){descriptor->aligned + descriptor->offset * elementBytes, elementBytes, rank,
                       descriptor->sizes, descriptor->sizes + rank};
}

/// The view of one dimension less at `index`.
static struct View rowOf(struct View view, int64_t index) {
  return (struct View){view.origin + index * view.strides[0] * view.elementBytes, view.elementBytes,
                       view.rank - 1, view.sizes + 1, view.strides + 1};
}

bool isEmpty(struct View view) {
  for (int64_t i = 0; i < view.rank; ++i)
    if (view.sizes[i] == 0)
      return true;
  return false;
}

/// What the elements take if each takes `bytes`, or SIZE_MAX if that is more.
static size_t totalBytes(struct View view, size_t bytes) {
  if (isEmpty(view))
    return 0;
  for (int64_t i = 0; i < view.rank; ++i)
    if (__builtin_mul_overflow(bytes, view.sizes[i], &bytes))
      return SIZE_MAX;
  return bytes;
}

bool isDense(struct View view) {
  int64_t stride = 1;
  for (int64_t i = view.rank - 1; i >= 0; stride *= view.sizes[i--])
    if (view.sizes[i] != 1 && view.strides[i] != stride)
      return isEmpty(view);
  return true;
}

void setDenseStrides(int64_t rank, const int64_t *sizes, int64_t *strides) {
  for (int64_t i = rank - 1, stride = 1; i >= 0; stride *= sizes[i--])
    strides[i] = stride;
}

struct Span {
  intptr_t first, end;
};

static struct Span spanOf(struct View view) {
  if (isEmpty(view))
    return (struct Span){0, 0};
  struct Span span = {(intptr_t)view.origin, (intptr_t)view.origin + view.elementBytes};
  for (int64_t i = 0; i < view.rank; ++i)
    *(view.strides[i] < 0 ? &span.first : &span.end) +=
        (view.sizes[i] - 1) * view.strides[i] * view.elementBytes;
  return span;
}

bool spansOverlap(struct View first, struct View second) {
  struct Span a = spanOf(first), b = spanOf(second);
  return a.first < b.end && b.first < a.end;
}

static intptr_t *listAddresses(struct View view, intptr_t *next) {
  if (view.rank == 0) {
    *next = (intptr_t)view.origin;
    return next + 1;
  }
  for (int64_t i = 0; i < view.sizes[0]; ++i)
    next = listAddresses(rowOf(view, i), next);
  return next;
}

static int compareNumbers(const void *first, const void *second) {
  const intptr_t *a = first, *b = second;
  return (*a > *b) - (*a < *b);
}

struct Addresses {
  intptr_t *begin, *end;
};

static struct Addresses sortedAddresses(struct View view) {
  intptr_t *begin = allocate(1, totalBytes(view, sizeof *begin)), *end = listAddresses(view, begin);
  qsort(begin, end - begin, sizeof *begin, compareNumbers);
  return (struct Addresses){begin, end};
}

static bool overlap(struct View first, struct View second) {
  if (!spansOverlap(first, second))
    return false;
  if (first.origin == second.origin || (isDense(first) && isDense(second)))
    return true;
  struct Addresses ofFirst = sortedAddresses(first), ofSecond = sortedAddresses(second);
  bool found = false;
  for (intptr_t *a = ofFirst.begin, *b = ofSecond.begin;
       !found && a != ofFirst.end && b != ofSecond.end; *a < *b ? ++a : ++b)
    found = *a < *b + second.elementBytes && *b < *a + first.elementBytes;
  deallocate(ofFirst.begin);
  deallocate(ofSecond.begin);
  return found;
}

/// Whether each stride steps over all that the smaller ones reach, as in any slice or transpose.
static bool hasNestedStrides(struct View view) {
  for (int64_t i = 0; i < view.rank; ++i) {
    int64_t reach = 0;
    for (int64_t j = 0; j < view.rank; ++j)
      if (j != i && labs(view.strides[j]) <= labs(view.strides[i]))
        reach += (view.sizes[j] - 1) * labs(view.strides[j]);
    if (view.sizes[i] > 1 && labs(view.strides[i]) <= reach)
      return false;
  }
  return true;
}

bool overlapsItself(struct View view) {
  if (isEmpty(view) || hasNestedStrides(view))
    return false;
  struct Span span = spanOf(view);
  if (totalBytes(view, view.elementBytes) > (size_t)(span.end - span.first))
    return true;
  struct Addresses addresses = sortedAddresses(view);
  bool found = false;
  for (intptr_t *next = addresses.begin + 1; next != addresses.end; ++next)
    found |= next[-1] == next[0];
  deallocate(addresses.begin);
  return found;
}

static void copy(struct View from, struct View to) {
  if (!isDense(from) || !isDense(to)) {
    for (int64_t i = 0; i < from.sizes[0]; ++i)
      copy(rowOf(from, i), rowOf(to, i));
  } else if (!isEmpty(from)) {
    memmove(to.origin, from.origin, totalBytes(from, from.elementBytes));
  }
}

char *denseCopy(struct View view) {
  int64_t strides[view.rank + 1];
  setDenseStrides(view.rank, view.sizes, strides);
  struct View dense = view;
  dense.origin = allocate(64, totalBytes(view, view.elementBytes));
  dense.strides = strides;
  copy(view, dense);
  return dense.origin;
}

// What compiled code asks about a buffer.

typedef const struct Descriptor *Buffer;

intptr_t firstByte(int64_t rank, Buffer buffer, int64_t bytes) ABI("first_byte");
intptr_t firstByte(int64_t rank, Buffer buffer, int64_t bytes) {
  return spanOf(viewOf(rank, buffer, bytes)).first;
}

intptr_t endByte(int64_t rank, Buffer buffer, int64_t bytes) ABI("end_byte");
intptr_t endByte(int64_t rank, Buffer buffer, int64_t bytes) {
  return spanOf(viewOf(rank, buffer, bytes)).end;
}

int64_t hasIdentityLayout(int64_t rank, Buffer buffer, int64_t bytes) ABI("is_dense");
int64_t hasIdentityLayout(int64_t rank, Buffer buffer, int64_t bytes) {
  struct View view = viewOf(rank, buffer, bytes);
  return isEmpty(view) || (isDense(view) && buffer->offset == 0);
}

int64_t buffersOverlap(int64_t, Buffer, int64_t, int64_t, Buffer, int64_t) ABI("overlap");
int64_t buffersOverlap(int64_t rank, Buffer buffer, int64_t bytes, int64_t otherRank, Buffer other,
                       int64_t otherBytes) {
  return overlap(viewOf(rank, buffer, bytes), viewOf(otherRank, other, otherBytes));
}

struct Unranked {
  int64_t rank;
  Buffer buffer;
};

void copyBuffer(int64_t, const struct Unranked *, const struct Unranked *) ABI("memrefCopy");
void copyBuffer(int64_t bytes, const struct Unranked *from, const struct Unranked *to) {
  copy(viewOf(from->rank, from->buffer, bytes), viewOf(to->rank, to->buffer, bytes));
}
