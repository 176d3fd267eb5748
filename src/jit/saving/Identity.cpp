#include "jit/saving/Identity.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Object/ELFTypes.h"
#include "llvm/TargetParser/Host.h"

#include <link.h>

namespace keel::jit {
namespace {

std::string buildIdIn(const dl_phdr_info &library) {
  using Elf = llvm::object::ELF64LE;
  for (const Elf64_Phdr &segment : llvm::ArrayRef(library.dlpi_phdr, library.dlpi_phnum)) {
    for (size_t offset = 0; segment.p_type == PT_NOTE && offset < segment.p_memsz;) {
      uintptr_t address = library.dlpi_addr + segment.p_vaddr + offset;
      auto *header = reinterpret_cast<Elf::Nhdr *>(address); // NOLINT(performance-no-int-to-ptr)
      if (Elf::Note note(*header); note.getType() == NT_GNU_BUILD_ID)
        return llvm::toHex(note.getDesc(segment.p_align), /*LowerCase=*/true);
      offset += header->getSize(segment.p_align);
    }
  }
  return "";
}

/// The linker's hash of all of this library. src/CMakeLists.txt asks for it.
std::string buildId() {
  auto visit = [](dl_phdr_info *library, size_t, void *id) -> int {
    uintptr_t here = reinterpret_cast<uintptr_t>(&buildId) - library->dlpi_addr;
    bool isThisOne = llvm::any_of(
        llvm::ArrayRef(library->dlpi_phdr, library->dlpi_phnum), [&](const Elf64_Phdr &segment) {
          return segment.p_type == PT_LOAD && here - segment.p_vaddr < segment.p_memsz;
        });
    if (isThisOne)
      *static_cast<std::string *>(id) = buildIdIn(*library);
    return isThisOne;
  };
  std::string id;
  dl_iterate_phdr(visit, &id);
  if (id.empty())
    throw std::runtime_error("Keel's library has lost its build id, which saved code depends on");
  return id;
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
