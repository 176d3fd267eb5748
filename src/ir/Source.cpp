#include "ir/Source.h"

#include "compat/BytecodeCheck.h"
#include "context/Diagnostics.h"
#include "context/Nesting.h"
#include "context/Verify.h"
#include "lifetime/Edit.h"
#include "lifetime/OutsideUses.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;

namespace keel {
namespace {

bool isBytecode(StringRef source) { return mlir::isBytecode(llvm::MemoryBufferRef(source, "")); }

/// The reader refuses a buffer that is less aligned than a resource in it.
std::unique_ptr<llvm::MemoryBuffer> alignedCopy(StringRef bytecode) {
  auto copy =
      llvm::WritableMemoryBuffer::getNewUninitMemBuffer(bytecode.size(), "", llvm::Align(4096));
  if (!copy)
    throw std::bad_alloc();
  llvm::copy(bytecode, copy->getBufferStart());
  return copy;
}

/// The one op that the parsed `block` stands for, taken out of it; null after an error.
Operation *takeTopLevelOp(Block &block, Location fileLocation, bool asModule) {
  if (llvm::hasSingleElement(block) && (!asModule || isa<ModuleOp>(block.front()))) {
    Operation *op = &block.front();
    op->remove();
    return op;
  }
  if (!asModule) {
    emitError(fileLocation) << "source must contain a single top-level operation, found: "
                            << block.getOperations().size();
    return nullptr;
  }
  ModuleOp module = ModuleOp::create(fileLocation);
  module.getBody()->getOperations().splice(module.getBody()->end(), block.getOperations());
  return module;
}

} // namespace

bool runParser(DiagnosticCapture &capture, StringRef text, StringRef sourceName,
               llvm::function_ref<void(StringRef, TextNesting)> parse) {
  text.consume_front("\xEF\xBB\xBF");
  TextNesting nesting = isBytecode(text) ? TextNesting() : measureNesting(text);
  if (nesting.excess) {
    StringRef before = text.take_front(nesting.excess - text.data());
    unsigned line = before.count('\n') + 1, column = before.size() - before.rfind('\n');
    capture.emitError(FileLineColLoc::get(capture.getContext().get(), sourceName, line, column))
        << "the text nests more than " << maxNestingDepth << " levels deep";
    return false;
  }
  if (runGuarded([&] { parse(text, nesting); }))
    return true;
  capture.emitError() << "the input is too malformed, or nests too deeply, for MLIR's parser";
  return false;
}

OpRef parseSource(Context &context, StringRef source, StringRef sourceName, bool asModule) {
  StringRef failure =
      asModule ? "Unable to parse module assembly" : "Unable to parse operation assembly";
  std::unique_ptr<llvm::MemoryBuffer> bytecode = isBytecode(source) ? alignedCopy(source) : nullptr;

  DiagnosticCapture capture(context);
  if (bytecode && overrunsEntryTable(source)) {
    capture.emitError() << "the bytecode's table of attributes and types is damaged";
    capture.fail(failure);
  }
  Operation *parsed = nullptr;
  bool mayHaveDeepParts = false;
  auto parse = [&](StringRef clean, TextNesting nesting) {
    mayHaveDeepParts = nesting.mayHaveDeepParts;
    Block block;
    LocationAttr fileLocation;
    ParserConfig config(context.get(), /*verifyAfterParse=*/false);
    if (succeeded(parseSourceString(clean, &block, config, sourceName, &fileLocation)))
      parsed = takeTopLevelOp(block, fileLocation, asModule);
  };
  if (!runParser(capture, bytecode ? bytecode->getBuffer() : source, sourceName, parse) || !parsed)
    capture.fail(failure);

  OpRef op = OpRef::adopt(parsed, context);
  auto refuse = [&](const Twine &what, unsigned limit) {
    capture.emitError() << what << " more than " << limit << " levels deep";
    capture.fail(failure);
  };
  if (regionHeight(parsed) > maxRegionDepth)
    refuse("regions nest", maxRegionDepth);
  if (Operation *holder = mayHaveDeepParts ? findOverlyNestedPart(parsed) : nullptr)
    refuse("a type, attribute or location of " + holder->getName().getStringRef() + " nests",
           maxNestingDepth);
  if (!isValid(op))
    capture.fail(failure);
  capture.finish();
  return op;
}

OpRef printingScope(const OpRef &ref, const OpPrintingFlags &flags) {
  Operation *op = ref.get();
  while (op->getParentOp() &&
         !(flags.shouldUseLocalScope() && op->hasTrait<OpTrait::IsIsolatedFromAbove>()))
    op = op->getParentOp();
  return {op, ref.tree()};
}

OpPrintingFlags safeFlags(const OpRef &scope, OpPrintingFlags flags) {
  if (flags.shouldPrintGenericOpForm())
    return flags;
  DiagnosticCapture silence(Context::of(scope));
  return isValid(scope) ? flags.assumeVerified() : flags.printGenericOpForm();
}

std::string runPrinter(llvm::function_ref<void(llvm::raw_ostream &)> print) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  if (!runGuarded([&] { print(stream); }))
    throwRuntimeError("the IR is too malformed, or nests too deeply, for MLIR to write it");
  return text;
}

std::string printOp(const OpRef &ref, OpPrintingFlags flags) {
  flags = safeFlags(printingScope(ref, flags), flags);
  Operation *op = ref.get();
  return runPrinter([&](llvm::raw_ostream &stream) { op->print(stream, flags); });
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
  DiagnosticCapture capture(Context::of(ref));
  bool written = false;
  std::string bytes = runPrinter([&](llvm::raw_ostream &stream) {
    written = succeeded(writeBytecodeToFile(op, stream, config));
  });
  if (!written && version)
    throwValueError("Unable to honor desired bytecode version {0}", *version);
  if (!written)
    capture.fail("Unable to write bytecode");
  return bytes;
}

} // namespace keel
