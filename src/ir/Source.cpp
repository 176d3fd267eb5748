#include "ir/Source.h"

#include "context/Boundary.h"
#include "context/Nesting.h"
#include "context/Verify.h"
#include "ir/Bytecode.h"
#include "lifetime/Edit.h"
#include "python/Bytes.h"

#include "mlir/IR/AsmState.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir;

namespace keel {
namespace {

/// Some editors and shells save text in these, with or without a byte-order mark.
StringRef wideEncodingOf(StringRef text) {
  // The first character of MLIR is ASCII, so the rest of its width is zeroes.
  StringRef start = text.take_front(4);
  size_t signs = start.count('\0') + (start.contains("\xFF\xFE") || start.contains("\xFE\xFF"));
  return signs == 2 ? "UTF-16" : signs == 3 ? "UTF-32" : "";
}

auto settingsOf(const OpPrintingFlags &flags) {
  return std::tuple(flags.getLargeElementsAttrLimit(), flags.getLargeResourceStringLimit(),
                    flags.shouldPrintDebugInfo(), flags.shouldPrintDebugInfoPrettyForm(),
                    flags.shouldPrintGenericOpForm(), flags.shouldUseLocalScope(),
                    flags.shouldUseNameLocAsPrefix(), flags.shouldSkipRegions());
}

/// The names that were last used to print a part of the IR.
struct RecentNames : Context::State {
  using Key = std::tuple<Operation *, uint64_t, decltype(settingsOf({}))>;
  static constexpr size_t capacity = 4;
  llvm::SmallVector<std::pair<Key, std::unique_ptr<AsmState>>, capacity> entries;
};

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

[[noreturn]] void failToParse(Boundary &call, StringRef failure, StringRef source) {
  // Only generic form lacks the dialect's name, and catching doubles the cost of a failure.
  if (!source.contains('"'))
    call.fail(failure);
  try {
    call.fail(failure);
  } catch (const nb::python_error &error) {
    source.consume_front("\xEF\xBB\xBF");
    nb::module_::import_("mlir._mlir_libs._errors")
        .attr("name_missing_dialect")(error.value(), toBytes(source));
    throw;
  }
}

} // namespace

bool checkEncoding(StringRef text, StringRef sourceName, MLIRContext *context) {
  StringRef encoding = wideEncodingOf(text);
  if (!encoding.empty())
    emitError(FileLineColLoc::get(context, sourceName, 1, 1))
        << "the text is encoded as " << encoding << ", and MLIR reads only UTF-8";
  return encoding.empty();
}

bool runParser(Boundary &call, StringRef text, StringRef sourceName,
               llvm::function_ref<void(StringRef, TextNesting)> parse) {
  text.consume_front("\xEF\xBB\xBF");
  if (!checkEncoding(text, sourceName, call.getContext().get()))
    return false;
  TextNesting nesting = measureNesting(text);
  if (nesting.excess) {
    StringRef before = text.take_front(nesting.excess - text.data());
    unsigned line = before.count('\n') + 1, column = before.size() - before.rfind('\n');
    call.emitError(FileLineColLoc::get(call.getContext().get(), sourceName, line, column))
        << "the text nests more than " << maxNestingDepth << " levels deep";
    return false;
  }
  if (call.run([&] { parse(text, nesting); }))
    return true;
  call.emitError() << "the input is too malformed, or nests too deeply, for MLIR's parser";
  return false;
}

OpRef parseSource(Context &context, StringRef source, StringRef sourceName, bool asModule) {
  StringRef failure =
      asModule ? "Unable to parse module assembly" : "Unable to parse operation assembly";
  Boundary call(context);
  // Leaked after a crash, when it may be too broken to destroy.
  auto *block = new Block;
  auto destroyBlock = llvm::scope_exit([&] {
    if (!call.crash())
      delete block;
  });
  LocationAttr fileLocation;
  bool wasRead = false, mayHaveDeepParts = false;
  if (isBytecode(source)) {
    fileLocation = FileLineColLoc::get(context.get(), sourceName, 0, 0);
    wasRead = readBytecode(call, source, sourceName, *block);
  } else {
    ParserConfig config(context.get(), /*verifyAfterParse=*/false);
    auto parse = [&](StringRef clean, TextNesting nesting) {
      mayHaveDeepParts = nesting.mayHaveDeepParts;
      wasRead = succeeded(parseSourceString(clean, block, config, sourceName, &fileLocation));
    };
    wasRead = runParser(call, source, sourceName, parse) && wasRead;
  }
  Operation *parsed = wasRead ? takeTopLevelOp(*block, fileLocation, asModule) : nullptr;
  if (!parsed)
    failToParse(call, failure, source);
  return adoptParsed(call, parsed, failure, mayHaveDeepParts);
}

OpRef adoptParsed(Boundary &call, Operation *parsed, StringRef failure, bool mayHaveDeepParts) {
  OpRef op = OpRef::adopt(parsed, call.getContext());
  auto refuse = [&](const Twine &what, unsigned limit) {
    call.emitError() << what << " more than " << limit << " levels deep";
    call.fail(failure);
  };
  if (regionHeight(parsed) > maxRegionDepth)
    refuse("regions nest", maxRegionDepth);
  if (Operation *holder = mayHaveDeepParts ? findOverlyNestedPart(parsed) : nullptr)
    refuse("a type, attribute or location of " + holder->getName().getStringRef() + " nests",
           maxNestingDepth);
  call.finish(isValid(call, op), failure);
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
  return isValidQuietly(scope) ? flags.assumeVerified() : flags.printGenericOpForm();
}

std::string runPrinter(Context &context, llvm::function_ref<void(llvm::raw_ostream &)> print) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  // Without a buffer, each token is a call into the string.
  stream.SetBufferSize(512);
  if (!Boundary(context).run([&] { print(stream), stream.flush(); }))
    throwRuntimeError("the IR is too malformed, or nests too deeply, for MLIR to write it");
  return text;
}

/// Some of MLIR's custom printers crash on ops that verify.
static std::string orInGenericForm(OpPrintingFlags flags,
                                   llvm::function_ref<std::string(OpPrintingFlags)> print) {
  try {
    return print(flags);
  } catch (const Error &) {
    if (flags.shouldPrintGenericOpForm())
      throw;
  }
  return print(flags.printGenericOpForm());
}

static std::string
printWithRecentNames(const OpRef &op, OpPrintingFlags flags,
                     llvm::function_ref<void(llvm::raw_ostream &, AsmState &)> print) {
  Context &context = Context::of(op);
  OpRef scope = printingScope(op, flags);
  RecentNames::Key key(scope.get(), context.validityVersion(), settingsOf(flags));
  auto &entries = context.state<RecentNames>().entries;
  llvm::erase_if(entries, [&](auto &entry) { return get<1>(entry.first) != get<1>(key); });
  // It leaves the list meanwhile, since a verifier or a printer in Python may print too.
  auto take = [&]() -> std::unique_ptr<AsmState> {
    auto *entry = llvm::find_if(entries, [&](auto &known) { return known.first == key; });
    if (entry == entries.end())
      return nullptr;
    std::unique_ptr<AsmState> found = std::move(entry->second);
    entries.erase(entry);
    return found;
  };
  std::unique_ptr<AsmState> state = take();
  if (!state)
    flags = safeFlags(scope, flags);
  std::string text = runPrinter(context, [&](llvm::raw_ostream &stream) {
    if (!state)
      state = std::make_unique<AsmState>(get<0>(key), flags);
    print(stream, *state);
  });
  // A state numbers distinct attributes as it meets them, and each text starts from zero.
  if (StringRef(text).contains("distinct["))
    return text;
  take();
  if (entries.size() == RecentNames::capacity)
    entries.erase(entries.begin());
  entries.emplace_back(key, std::move(state));
  return text;
}

std::string printPart(const OpRef &op, OpPrintingFlags flags,
                      llvm::function_ref<void(llvm::raw_ostream &, AsmState &)> print) {
  return orInGenericForm(
      flags, [&](OpPrintingFlags form) { return printWithRecentNames(op, form, print); });
}

std::string printOp(const OpRef &ref, OpPrintingFlags flags) {
  Operation *op = ref.get();
  if (op->getParentOp())
    return printPart(ref, flags,
                     [&](llvm::raw_ostream &stream, AsmState &state) { op->print(stream, state); });
  return orInGenericForm(safeFlags(ref, flags), [&](OpPrintingFlags form) {
    return runPrinter(Context::of(ref),
                      [&](llvm::raw_ostream &stream) { op->print(stream, form); });
  });
}

} // namespace keel
