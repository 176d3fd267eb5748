// to_llvm_ir, to_llvm_bitcode, from_llvm_ir, and the llvm dialect's translate_module_to_llvmir.

#include "translate/LlvmIR.h"

#include "compat/Binaries.h"
#include "context/Verify.h"
#include "ir/Source.h"
#include "python/Bytes.h"
#include "translate/Bindings.h"

#include "mlir/IR/SymbolTable.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "mlir/Target/LLVMIR/Import.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

/// An LLVMContext that keeps its errors.
struct Workspace {
  Workspace() {
    context.setDiagnosticHandlerCallBack(
        [](const llvm::DiagnosticInfo *diagnostic, void *self) {
          noteIfError(*diagnostic, static_cast<Workspace *>(self)->errors);
        },
        this);
  }

  /// Emits the errors, and returns whether there were none.
  bool report(Location location) const {
    if (!errors.empty())
      emitError(location, StringRef(errors).trim());
    return errors.empty();
  }

  std::string errors;
  llvm::LLVMContext context;
};

Text toText(const OpOrModule &module) {
  Text result;
  withLlvmModule(module.op, "Unable to translate to LLVM IR", /*prepare=*/nullptr,
                 [&](llvm::Module &translated, Blame) {
                   translated.removeDebugIntrinsicDeclarations();
                   result.text = printed(translated);
                 });
  return result;
}

/// Here valid IR that cannot be translated is a ValueError.
Text translateModule(const OpOrModule &module) {
  verifyOrThrow(module.op);
  try {
    return toText(module);
  } catch (nb::python_error &error) {
    if (!error.matches(nb::module_::import_("mlir._mlir_libs._errors").attr("MLIRError")))
      throw;
    throwValueError("{0}", nb::str(error.value()).c_str());
  }
}

nb::bytes toBitcode(const OpOrModule &module) {
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  withLlvmModule(
      module.op, "Unable to translate to LLVM bitcode", /*prepare=*/nullptr,
      [&](llvm::Module &translated, Blame) { llvm::WriteBitcodeToFile(translated, stream); });
  return toBytes(bitcode);
}

OwningOpRef<ModuleOp> readLlvmIR(StringRef source, MLIRContext *context) {
  constexpr StringLiteral name = "-";
  Location file = FileLineColLoc::get(context, name, 0, 0);
  if (!checkEncoding(source, name, context))
    return nullptr;
  if (llvm::Error error = checkBitcode(source)) {
    emitError(file) << "the bitcode is damaged: " << llvm::toString(std::move(error));
    return nullptr;
  }
  Workspace workspace;
  llvm::SMDiagnostic complaint;
  std::unique_ptr<llvm::Module> module =
      llvm::parseIR(llvm::MemoryBufferRef(source, name), complaint, workspace.context);
  if (!module) {
    emitError(FileLineColLoc::get(context, name, std::max(complaint.getLineNo(), 0),
                                  complaint.getColumnNo() + 1),
              complaint.getMessage());
    return nullptr;
  }
  llvm::raw_string_ostream errors(workspace.errors);
  llvm::verifyModule(*module, &errors);
  if (!workspace.report(file))
    return nullptr;
  return translateLLVMIRToModule(std::move(module), context, /*emitExpensiveWarnings=*/false,
                                 /*dropDICompositeTypeElements=*/false, /*loadAllDialects=*/false);
}

ModuleRef fromLlvmIR(const SourceText &source, DefaultContext given) {
  Context &context = *given;
  DialectRegistry importers;
  registerAllFromLLVMIRTranslations(importers);
  context.get()->appendDialectRegistry(importers);
  for (StringRef dialect : {"llvm", "nvvm", "dlti"})
    loadDialect(context, dialect);

  StringRef text = textOf(source);
  text.consume_front("\xEF\xBB\xBF");
  MLIRContext *raw = context.get();
  return importModule(context, "Unable to import LLVM IR", [&] { return readLlvmIR(text, raw); });
}

} // namespace

void withLlvmModule(const OpRef &module, StringRef failure, function_ref<void(Operation *)> prepare,
                    function_ref<void(llvm::Module &, Blame)> use) {
  if (!module->hasTrait<OpTrait::SymbolTable>() ||
      !module->hasTrait<OpTrait::IsIsolatedFromAbove>())
    throwValueError("module must be a module, not a {0}", module->getName());
  loadDialect(Context::of(module), "llvm");
  exportOp(module, failure, [&](Operation *op, Location &blamed) {
    OwningOpRef<Operation *> copy = op->clone();
    if (prepare)
      prepare(*copy);
    Workspace workspace;
    SymbolTableCollection symbols;
    auto blame = [&](StringRef name) {
      Operation *function = symbols.getSymbolTable(op).lookup(name);
      if (workspace.errors.empty())
        blamed = (function ? function : op)->getLoc();
    };
    auto translated = translateAndVerify(*copy, workspace.context, workspace.errors, blame);
    if (translated && workspace.errors.empty())
      use(*translated, blame);
    return workspace.report(blamed) && translated;
  });
}

void bindLlvmIR(nb::module_ &translate, nb::module_ &dialect) {
  dialect.def("translate_module_to_llvmir", translateModule, "module"_a,
              "A module in the llvm dialect as LLVM IR text.");
  translate
      .def("to_llvm_ir", toText, "module"_a, "A module in the llvm dialect as the text of LLVM IR.")
      .def("to_llvm_bitcode", toBitcode, "module"_a, "A module in the llvm dialect as bitcode.")
      .def("from_llvm_ir", fromLlvmIR, "source"_a, nb::kw_only(), contextArg(),
           "The text or bitcode of LLVM IR as a module in the llvm dialect.");
}

} // namespace keel
