#include "compat/BytecodeCheck.h"

#include "mlir/Bytecode/Encoding.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/bit.h"

using llvm::StringRef;

namespace keel {
namespace {

/// Past the end, every number is zero.
uint64_t takeNumber(StringRef &bytes) {
  if (bytes.empty())
    return 0;
  // Each trailing zero of the first byte announces another byte.
  unsigned size = llvm::countr_zero<uint8_t>(bytes.front()) + 1;
  StringRef encoded = bytes.take_front(size);
  bytes = bytes.substr(size);
  // In the longest form the first byte holds nothing else.
  bool isLongest = size > sizeof(uint64_t);
  uint64_t number = 0;
  for (unsigned char byte : llvm::reverse(encoded.drop_front(isLongest)))
    number = number << 8 | byte;
  return isLongest ? number : number >> size;
}

StringRef findSection(StringRef bytecode, unsigned wanted) {
  constexpr size_t magicSize = 4;
  constexpr unsigned char isAligned = 0x80;
  StringRef rest = bytecode.substr(magicSize);
  takeNumber(rest);
  rest = rest.split('\0').second;
  while (!rest.empty()) {
    unsigned char header = rest.front();
    rest = rest.drop_front();
    uint64_t size = takeNumber(rest);
    if (header & isAligned) {
      uint64_t alignment = std::max<uint64_t>(takeNumber(rest), 1);
      rest = rest.substr(-static_cast<uint64_t>(rest.data() - bytecode.data()) % alignment);
    }
    if ((header & ~isAligned) == wanted)
      return rest.take_front(size);
    rest = rest.substr(size);
  }
  return {};
}

} // namespace

bool overrunsEntryTable(StringRef bytecode) {
  StringRef table = findSection(bytecode, mlir::bytecode::Section::kAttrTypeOffset);
  uint64_t attributes = takeNumber(table), types = takeNumber(table);
  for (uint64_t remaining : {attributes, types}) {
    while (remaining && !table.empty()) {
      // A group is a dialect, a count, and that many sizes.
      takeNumber(table);
      uint64_t count = takeNumber(table);
      if (count > remaining)
        return true;
      for (remaining -= count; count && !table.empty(); --count)
        takeNumber(table);
    }
  }
  return false;
}

} // namespace keel
