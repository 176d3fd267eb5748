// One call into compiled code: its memory, its stack, and the way out when it fails.

#include "Runtime.h"

#include <inttypes.h>
#include <pthread.h>
#include <search.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/// As in runtime/Abi.h.
struct Limits {
  uintptr_t stackEnd;
  uint64_t entries;
};

struct Call {
  const struct Function *function;
  struct Limits limits;
  /// A tree of the buffers that have not been freed, and one of Tickets.
  void *buffers, *tickets;
  /// Tickets count down from -1, which no address does.
  intptr_t lastTicket;
  jmp_buf resume;
  enum keel_status status;
  struct keel_error *error;
};

struct Ticket {
  intptr_t number;
  void *buffer;
};

/// Null on a thread that LLVM-dialect code has started itself.
static thread_local struct Call *current;

/// The largest stack frame, which export/Export.cpp writes into the finished object.
volatile uint64_t frameBytes ABI("frame_bytes") = 1;

void leave(enum keel_status status, const char *format, ...) {
  if (!current)
    abort();
  if (current->error) {
    char *message = current->error->message;
    size_t size = sizeof current->error->message;
    int used = snprintf(message, size, "%.200s: ", current->function->name);
    va_list values;
    va_start(values, format);
    vsnprintf(message + used, size - used, format, values);
    va_end(values);
  }
  current->status = status;
  longjmp(current->resume, 1);
}

[[noreturn]] void fail(int64_t number, int64_t first, int64_t second) ABI("fail");
void fail(int64_t number, int64_t first, int64_t second) {
  if (!current)
    abort();
  const struct Check *check = &current->function->checks[number];
  if (!check->pieces[1])
    leave(check->status, "%s", check->pieces[0]);
  leave(check->status, "%s%" PRId64 "%s%" PRId64 "%s", check->pieces[0], first, check->pieces[1],
        second, check->pieces[2]);
}

[[noreturn]] void overflow(void) ABI("overflow");
void overflow(void) { leave(KEEL_RECURSION_ERROR, "the function would have overflowed the stack"); }

[[noreturn]] void giveUp(void) ABI("abort");
void giveUp(void) { leave(KEEL_RUNTIME_ERROR, "the function called abort()"); }

void neverInterrupted(void) ABI("poll");
void neverInterrupted(void) {}

struct Limits *limits(void) ABI("limits");
struct Limits *limits(void) {
  static thread_local struct Limits none;
  return current ? &current->limits : &none;
}

typedef void Task(void *state, int64_t first, int64_t end);
void runTask(Task *task, void *state, int64_t count, int64_t work) ABI("parallel");
void runTask(Task *task, void *state, int64_t count, int64_t) { task(state, 0, count); }

static int compareAddresses(const void *first, const void *second) {
  return ((uintptr_t)first > (uintptr_t)second) - ((uintptr_t)first < (uintptr_t)second);
}

static int compareTickets(const void *first, const void *second) {
  const struct Ticket *a = first, *b = second;
  return (a->number > b->number) - (a->number < b->number);
}

bool owns(void *buffer) { return tfind(buffer, &current->buffers, compareAddresses); }

void release(void *buffer) { tdelete(buffer, &current->buffers, compareAddresses); }

void *allocate(size_t alignment, size_t size) {
  void *buffer = nullptr;
  if (size > PTRDIFF_MAX ||
      posix_memalign(&buffer, alignment > sizeof buffer ? alignment : sizeof buffer,
                     size ? size : 1) != 0 ||
      (current && !tsearch(buffer, &current->buffers, compareAddresses))) {
    free(buffer);
    leave(KEEL_MEMORY_ERROR, "cannot allocate %zu bytes", size);
  }
  return buffer;
}

void *allocateAnywhere(size_t size) ABI("malloc");
void *allocateAnywhere(size_t size) { return allocate(1, size); }

void *allocateZeros(size_t count, size_t size) ABI("calloc");
void *allocateZeros(size_t count, size_t size) {
  if (__builtin_mul_overflow(count, size, &size))
    size = SIZE_MAX;
  return memset(allocate(1, size), 0, size);
}

static struct Ticket *findTicket(void *allocated) {
  struct Ticket wanted = {(intptr_t)allocated, nullptr};
  struct Ticket **found = tfind(&wanted, &current->tickets, compareTickets);
  return found ? *found : nullptr;
}

void *resolve(void *allocated) {
  if ((intptr_t)allocated >= 0)
    return allocated;
  struct Ticket *ticket = findTicket(allocated);
  return ticket ? ticket->buffer : nullptr;
}

intptr_t issueTicket(void *buffer) ABI("issue_ticket");
intptr_t issueTicket(void *buffer) {
  if (!current)
    return (intptr_t)buffer;
  struct Ticket *ticket = allocate(1, sizeof *ticket);
  *ticket = (struct Ticket){--current->lastTicket, buffer};
  if (!tsearch(ticket, &current->tickets, compareTickets))
    leave(KEEL_MEMORY_ERROR, "cannot allocate %zu bytes", sizeof *ticket);
  return ticket->number;
}

int64_t isFreed(void *allocated) ABI("is_freed");
int64_t isFreed(void *allocated) { return current && !resolve(allocated); }

void deallocate(void *allocated) {
  if (!current || !allocated) {
    free(allocated);
    return;
  }
  void *buffer = resolve(allocated);
  if (!tdelete(buffer, &current->buffers, compareAddresses))
    leave(KEEL_RUNTIME_ERROR, "the function frees a buffer twice, or one that it did not allocate");
  if (buffer != allocated) {
    struct Ticket *ticket = findTicket(allocated);
    tdelete(ticket, &current->tickets, compareTickets);
    deallocate(ticket);
  }
  free(buffer);
}

/// How far compiled code may take the stack down from `here`, by the rules of runtime/Call.cpp.
static uintptr_t usableStackEnd(uintptr_t here) {
  const size_t leastSpare = 12 << 10, mostSpare = 256 << 10, most = 1 << 30, assumed = 128 << 10;
  static thread_local void *low;
  static thread_local size_t size;
  pthread_attr_t attributes;
  if (size == 0 && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
  }
  size_t left = here - (uintptr_t)low, spare = size / 4;
  if (left > size)
    return here - assumed;
  spare = spare < leastSpare ? leastSpare : spare > mostSpare ? mostSpare : spare;
  return here - (left < most ? left : most) + spare;
}

/// Apart from guard(), whose variables a jump would leave undefined.
[[gnu::noinline]] static void attempt(void (*body)(const struct Function *, void *), void *state) {
  if (setjmp(current->resume) != 0)
    return;
  uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  current->limits.stackEnd = usableStackEnd(here) + frameBytes;
  if (here < current->limits.stackEnd)
    overflow();
  body(current->function, state);
}

static void keep(void *) {}

enum keel_status guard(const struct Function *function,
                       void (*body)(const struct Function *, void *), void *state,
                       struct keel_error *error) {
  if (error)
    error->message[0] = '\0';
  // An external function may make a call of its own.
  struct Call call = {.function = function, .error = error}, *outer = current;
  current = &call;
  attempt(body, state);
  current = outer;
  tdestroy(call.tickets, keep);
  tdestroy(call.buffers, free);
  return call.status;
}
