#include "jit/saving/Identity.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Object/ELFTypes.h"
#include "llvm/TargetParser/Host.h"

// The linker's name for the start of this library.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];

namespace keel::jit {
namespace {

using Elf = llvm::object::ELF64LE;

/// The linker's hash of all of this library. src/CMakeLists.txt asks for it.
std::string buildId() {
  const auto &file = *reinterpret_cast<const Elf::Ehdr *>(__ehdr_start);
  const auto *segments = reinterpret_cast<const Elf::Phdr *>(__ehdr_start + file.e_phoff);
  for (const Elf::Phdr &segment : llvm::ArrayRef(segments, file.e_phnum)) {
    if (segment.p_type != llvm::ELF::PT_NOTE)
      continue;
    for (size_t offset = 0; offset < segment.p_memsz;) {
      const auto *header =
          reinterpret_cast<const Elf::Nhdr *>(__ehdr_start + segment.p_vaddr + offset);
      if (Elf::Note note(*header); note.getType() == llvm::ELF::NT_GNU_BUILD_ID)
        return llvm::toHex(note.getDesc(segment.p_align), /*LowerCase=*/true);
      offset += header->getSize(segment.p_align);
    }
  }
  throw std::runtime_error("Keel's library has lost its build id, which saved code depends on");
}

std::string describeProcess() {
  std::vector<std::string> features;
  for (const auto &[name, isPresent] : llvm::sys::getHostCPUFeatures())
    if (isPresent)
      features.push_back(name.str());
  llvm::sort(features);
  return llvm::join_items(' ', buildId(), llvm::sys::getProcessTriple(),
                          llvm::sys::getHostCPUName(), llvm::join(features, ","));
}

} // namespace

llvm::StringRef identityOfThisProcess() {
  static const auto *identity = new std::string(describeProcess());
  return *identity;
}

} // namespace keel::jit
