#include "ir/Bytecode.h"

#include "compat/BytecodeCheck.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/AsmState.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;

namespace keel {

/// The reader refuses a buffer that is less aligned than a resource in it.
static std::unique_ptr<llvm::MemoryBuffer> alignedCopy(StringRef bytecode, StringRef name) {
  auto copy =
      llvm::WritableMemoryBuffer::getNewUninitMemBuffer(bytecode.size(), name, llvm::Align(4096));
  if (!copy)
    throw std::bad_alloc();
  llvm::copy(bytecode, copy->getBufferStart());
  return copy;
}

bool isBytecode(StringRef source) { return mlir::isBytecode(llvm::MemoryBufferRef(source, "")); }

bool readBytecode(Boundary &call, StringRef bytecode, StringRef sourceName, Block &block) {
  if (overrunsEntryTable(bytecode)) {
    call.emitError() << "the bytecode's table of attributes and types is damaged";
    return false;
  }
  std::unique_ptr<llvm::MemoryBuffer> buffer = alignedCopy(bytecode, sourceName);
  ParserConfig config(call.getContext().get(), /*verifyAfterParse=*/false);
  bool wasRead = call.run([&] { return readBytecodeFile(*buffer, &block, config); });
  if (call.crash())
    call.emitError() << "the input is too malformed, or nests too deeply, for MLIR's parser";
  return wasRead;
}

std::string writeBytecode(const OpRef &ref, std::optional<int64_t> version) {
  Operation *op = ref.get();
  bool isSelfContained = !op->getBlock() && !ref.tree().mayHaveCrossTreeUses();
  if (Operation *user = isSelfContained ? nullptr : findUserOfOutside(op))
    throwValueError("{0} uses a value or block from outside the {1} that is being written",
                    user->getName(), op->getName());
  BytecodeWriterConfig config;
  if (version)
    config.setDesiredBytecodeVersion(*version);
  Boundary call(Context::of(ref));
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  bool written = call.run([&] { return writeBytecodeToFile(op, stream, config); });
  if (call.crash())
    throwRuntimeError("the IR is too malformed, or nests too deeply, for MLIR to write it");
  if (!written && version)
    throwValueError("Unable to honor desired bytecode version {0}", *version);
  if (!written)
    call.fail("Unable to write bytecode");
  return bytes;
}

} // namespace keel
