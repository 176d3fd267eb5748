#include "ir/Bytecode.h"

#include "compat/bytecode/Read.h"
#include "context/Nesting.h"
#include "lifetime/Copy.h"
#include "lifetime/Edit.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "llvm/Support/MemoryBufferRef.h"

using namespace mlir;

namespace keel {

static bool isTooDeep(StringRef text) { return measureNesting(text).excess; }

/// Passes make locations that nest more deeply than Python may, and stored IR must open.
static const bytecode::Limits limits{maxRegionDepth, 4 * maxNestingDepth, isTooDeep};

bool isBytecode(StringRef source) { return mlir::isBytecode(llvm::MemoryBufferRef(source, "")); }

bool readBytecode(Boundary &call, StringRef bytecode, StringRef sourceName, Block &block) {
  Location file = FileLineColLoc::get(call.getContext().get(), sourceName, 0, 0);
  bool wasRead = call.run([&] { return bytecode::read(bytecode, block, file, limits); });
  if (call.crash())
    call.emitError() << "the input is too malformed, or nests too deeply, for MLIR's parser";
  // MLIR goes on after some errors.
  return wasRead && !call.hasErrors();
}

bool hasReadableEntries(Boundary &call, StringRef bytecode) {
  Location unknown = UnknownLoc::get(call.getContext().get());
  return call.run([&] { return bytecode::readEntriesOnly(bytecode, unknown, limits); }) &&
         !call.hasErrors();
}

std::string writeBytecode(const OpRef &ref, std::optional<int64_t> version) {
  Operation *op = ref.get();
  bool isSelfContained =
      !op->getBlock() && !ref.tree().mayHaveCrossTreeUses() && ref.context().treeLocks.empty();
  if (Operation *user = isSelfContained ? nullptr : findUserOfOutside(op))
    throwValueError("{0} uses a value or block from outside the {1} that is being written",
                    user->getName(), op->getName());
  // MLIR stores the order of each value's uses, and crashes on a user that it has not numbered.
  OpRef copy;
  if (!isSelfContained && findOutsideUser(op)) {
    copy = copyOp(ref, /*position=*/nullptr, {}, /*made=*/nullptr);
    op = copy.get();
  }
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
