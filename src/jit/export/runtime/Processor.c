// Refuses a processor on which the code would die of an illegal instruction.

#include "Runtime.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum Register { Eax, Ebx, Ecx, Edx };

/// The registers that the system must save, as bits of XCR0.
enum { Any = 0, Ymm = 0x6, Zmm = 0xe6 };

/// The extensions that LLVM uses unasked, by its names for them.
static const struct Feature {
  const char *name;
  unsigned leaf, subleaf;
  enum Register answer;
  unsigned bit, state;
} known[] = {
    {"ssse3", 1, 0, Ecx, bit_SSSE3, Any},
    {"sse4.2", 1, 0, Ecx, bit_SSE4_2, Any},
    {"avx", 1, 0, Ecx, bit_AVX, Ymm},
    {"f16c", 1, 0, Ecx, bit_F16C, Ymm},
    {"fma", 1, 0, Ecx, bit_FMA, Ymm},
    {"avx2", 7, 0, Ebx, bit_AVX2, Ymm},
    {"bmi", 7, 0, Ebx, bit_BMI, Any},
    {"bmi2", 7, 0, Ebx, bit_BMI2, Any},
    {"avx512f", 7, 0, Ebx, bit_AVX512F, Zmm},
    {"avx512bw", 7, 0, Ebx, bit_AVX512BW, Zmm},
    {"avx512dq", 7, 0, Ebx, bit_AVX512DQ, Zmm},
    {"avx512vl", 7, 0, Ebx, bit_AVX512VL, Zmm},
    {"avx512ifma", 7, 0, Ebx, bit_AVX512IFMA, Zmm},
    {"avx512vbmi", 7, 0, Ecx, bit_AVX512VBMI, Zmm},
    {"avx512vbmi2", 7, 0, Ecx, bit_AVX512VBMI2, Zmm},
    {"avx512vnni", 7, 0, Ecx, bit_AVX512VNNI, Zmm},
    {"avx512bitalg", 7, 0, Ecx, bit_AVX512BITALG, Zmm},
    {"avx512vpopcntdq", 7, 0, Ecx, bit_AVX512VPOPCNTDQ, Zmm},
    {"avx512fp16", 7, 0, Edx, bit_AVX512FP16, Zmm},
    {"gfni", 7, 0, Ecx, bit_GFNI, Any},
    {"avxvnni", 7, 1, Eax, bit_AVXVNNI, Ymm},
    {"avxifma", 7, 1, Eax, bit_AVXIFMA, Ymm},
    {"avxvnniint8", 7, 1, Edx, bit_AVXVNNIINT8, Ymm},
    {"avx10.1", 7, 1, Edx, bit_AVX10, Zmm},
    {"egpr", 7, 1, Edx, bit_APXF, Any},
};

static bool hasBit(unsigned leaf, unsigned subleaf, enum Register answer, unsigned bit) {
  unsigned answers[4] = {};
  __get_cpuid_count(leaf, subleaf, &answers[Eax], &answers[Ebx], &answers[Ecx], &answers[Edx]);
  return answers[answer] & bit;
}

[[gnu::target("xsave")]] static unsigned savedState(void) {
  return hasBit(1, 0, Ecx, bit_OSXSAVE) ? __builtin_ia32_xgetbv(0) : 0;
}

const char *missingFeature(const char *features) {
  // Asking takes microseconds in a virtual machine.
  static atomic_bool hasAll;
  if (hasAll)
    return nullptr;
  unsigned state = savedState();
  for (const struct Feature *each = known; each != known + sizeof known / sizeof *known; ++each) {
    char listed[32];
    snprintf(listed, sizeof listed, ",%s,", each->name);
    if (strstr(features, listed) && ((state & each->state) != each->state ||
                                     !hasBit(each->leaf, each->subleaf, each->answer, each->bit)))
      return each->name;
  }
  hasAll = true;
  return nullptr;
}

#else

const char *missingFeature(const char *) { return nullptr; }

#endif
