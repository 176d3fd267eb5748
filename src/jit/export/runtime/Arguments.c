// From the arguments of a C function to descriptors, and from descriptors to its results.

#include "Runtime.h"

#include <inttypes.h>
#include <string.h>

/// One argument of the C function. They come in the order of export/Interface.h.
union Word {
  int64_t number;
  void *pointer;
};

static int64_t fieldsOf(const struct Type *type) { return type->isArray ? 3 + 2 * type->rank : 1; }

static void *requirePointer(const struct Type *type, union Word word) {
  if (!word.pointer)
    leave(KEEL_VALUE_ERROR, "a pointer for %s is null", type->label);
  return word.pointer;
}

/// Returns the first word that it has not used.
static union Word *describe(const struct Type *type, union Word *word, struct Descriptor *array) {
  char *data = word++->pointer;
  int64_t *sizes = array->sizes, *strides = sizes + type->rank, bytes = type->elementBytes;
  for (int64_t i = 0; i < type->rank; ++i) {
    sizes[i] = type->shape[i] == DYNAMIC ? word++->number : type->shape[i];
    if (sizes[i] < 0)
      leave(KEEL_VALUE_ERROR, "dimension %" PRId64 " of %s is %" PRId64 ", which is negative", i,
            type->label, sizes[i]);
    if (__builtin_mul_overflow(bytes, sizes[i] ? sizes[i] : 1, &bytes) || bytes >> 62)
      leave(KEEL_VALUE_ERROR, "%s is too large to address", type->label);
  }
  setDenseStrides(type->rank, sizes, strides);
  for (int64_t i = 0; type->strides && i < type->rank; ++i)
    strides[i] = type->strides[i] == DYNAMIC ? word++->number : type->strides[i];
  array->allocated = NOT_ALLOCATED;
  array->offset = type->offset == DYNAMIC ? 0 : type->offset;
  array->aligned = data - array->offset * type->elementBytes;

  struct View view = viewOf(type->rank, array, type->elementBytes);
  if (!isEmpty(view))
    requirePointer(type, (union Word){.pointer = data});
  if ((uintptr_t)data % type->alignment != 0)
    leave(KEEL_VALUE_ERROR, "the elements of %s are not aligned", type->label);
  if (type->isWritten && overlapsItself(view))
    leave(KEEL_VALUE_ERROR, "%s has elements that overlap, but the function may write to it",
          type->label);
  return word;
}

/// A tensor is a value, so it is copied if a write to a memref could change it.
static void protectTensors(const struct Function *function, struct Descriptor **arrays) {
  const struct Type *types = function->parameters;
  for (int64_t i = 0; i < function->numParameters; ++i) {
    for (int64_t j = 0; types[i].isWritten && j < function->numParameters; ++j) {
      if (!types[j].isTensor)
        continue;
      struct View tensor = viewOf(types[j].rank, arrays[j], types[j].elementBytes);
      if (spansOverlap(tensor, viewOf(types[i].rank, arrays[i], types[i].elementBytes)))
        arrays[j]->aligned = denseCopy(tensor);
    }
  }
}

/// Takes the buffer of a result as it is where it can, and copies it otherwise.
static char *bufferFor(const struct Type *type, const struct Descriptor *array, char *const *taken,
                       int64_t numTaken) {
  char *allocated = resolve(array->allocated);
  if (allocated != NOT_ALLOCATED && !owns(allocated))
    leave(KEEL_RUNTIME_ERROR, "%s was freed", type->label);
  struct View view = viewOf(type->rank, array, type->elementBytes);
  bool fits = allocated != NOT_ALLOCATED && view.origin == allocated && isDense(view);
  for (int64_t i = 0; i < numTaken; ++i)
    fits &= taken[i] != allocated;
  return fits ? allocated : denseCopy(view);
}

/// Writes nothing until nothing can fail.
static void giveResults(const struct Function *function, char *returned, union Word *word) {
  char *buffers[function->numResults + 1];
  for (int64_t i = 0; i < function->numResults; ++i) {
    const struct Type *type = &function->results[i];
    void *result = returned + type->position;
    buffers[i] = type->isArray ? bufferFor(type, result, buffers, i) : nullptr;
  }
  for (int64_t i = 0; i < function->numResults; ++i) {
    const struct Type *type = &function->results[i];
    if (!type->isArray) {
      memcpy(word++->pointer, returned + type->position, type->elementBytes);
      continue;
    }
    release(buffers[i]);
    memcpy(word++->pointer, &buffers[i], sizeof buffers[i]);
    const struct Descriptor *array = (void *)(returned + type->position);
    for (int64_t j = 0; j < type->rank; ++j)
      if (type->shape[j] == DYNAMIC)
        *(int64_t *)word++->pointer = array->sizes[j];
  }
}

static void checkResultPointers(const struct Function *function, union Word *word) {
  for (int64_t i = 0; i < function->numResults; ++i) {
    const struct Type *type = &function->results[i];
    requirePointer(type, *word++);
    for (int64_t j = 0; j < type->rank; ++j)
      if (type->shape[j] == DYNAMIC)
        requirePointer(type, *word++);
  }
}

static void run(const struct Function *function, void *words) {
  const char *missing = missingFeature(function->features);
  if (missing)
    leave(KEEL_WRONG_PROCESSOR, "the code needs %s, which this processor lacks", missing);

  union Word *word = words;
  int64_t fields[function->numFields + 1], numFields = 0;
  void *pointers[function->numFields + 1];
  struct Descriptor *arrays[function->numParameters + 1];
  for (int64_t i = 0; i < function->numParameters; ++i) {
    const struct Type *type = &function->parameters[i];
    if (!type->isArray) {
      pointers[numFields++] = type->isIndirect ? requirePointer(type, *word) : word;
      ++word;
      continue;
    }
    arrays[i] = (struct Descriptor *)&fields[numFields];
    word = describe(type, word, arrays[i]);
    for (int64_t end = numFields + fieldsOf(type); numFields < end; ++numFields)
      pointers[numFields] = &fields[numFields];
  }
  protectTensors(function, arrays);
  checkResultPointers(function, word);

  int64_t returned[function->resultBytes / sizeof(int64_t) + 1];
  memset(returned, 0, sizeof returned);
  pointers[numFields] = returned;
  function->entry(pointers);
  giveResults(function, (char *)returned, word);
}

enum keel_status call(const struct Function *, union Word *, struct keel_error *) ABI("call");
enum keel_status call(const struct Function *function, union Word *words,
                      struct keel_error *error) {
  return guard(function, run, words, error);
}
