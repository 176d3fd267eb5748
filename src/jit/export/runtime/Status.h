#ifndef KEEL_STATUS_H
#define KEEL_STATUS_H

/* Each is named after the exception that Python would get. */
enum keel_status {
  KEEL_OK = 0,
  KEEL_VALUE_ERROR = 1,
  KEEL_INDEX_ERROR = 2,
  KEEL_ZERO_DIVISION_ERROR = 3,
  KEEL_MEMORY_ERROR = 4,
  KEEL_RECURSION_ERROR = 5,
  KEEL_RUNTIME_ERROR = 6,
  /* The processor lacks instructions that the code was compiled for. */
  KEEL_WRONG_PROCESSOR = 7
};

struct keel_error {
  char message[1024];
};

#endif
