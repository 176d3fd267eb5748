// MLIR's ExecutionEngine for the host, with the checks that it leaves to its caller.

#pragma once

#include "jit/runtime/Libraries.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Error.h"

#include <mutex>

namespace mlir {
class ExecutionEngine;
} // namespace mlir

namespace llvm {
class DiagnosticInfo;
class MemoryBuffer;
class Module;
} // namespace llvm

namespace keel::jit {

/// Takes an array of pointers: one to each argument, then one to the result.
using PackedFunction = void (*)(void **);

struct MissingSymbols : llvm::ErrorInfo<MissingSymbols, llvm::StringError> {
  using ErrorInfo::ErrorInfo;
  static char ID;

  static llvm::Error of(llvm::ArrayRef<llvm::StringRef> names);
};

/// Fails if `module` declares a target that is not this machine.
llvm::Error checkTarget(mlir::ModuleOp module);

/// Needs no MLIR context once made, and is safe to share between threads. What generates code must
/// be called inside a Boundary that has let go of the GIL.
class Engine {
public:
  struct Options {
    unsigned optLevel = 2;
    llvm::ArrayRef<std::string> sharedLibraries;
    bool objectDump = false;
    bool positionIndependent = false;
    llvm::function_ref<void(llvm::Module &)> beforeOptimizing;
  };

  /// `module` must be valid. Reasons that concern its ops are emitted as diagnostics.
  static llvm::Expected<std::unique_ptr<Engine>> create(mlir::ModuleOp module,
                                                        const Options &options);
  /// Takes over an engine made elsewhere, about whose symbols nothing is known.
  explicit Engine(mlir::ExecutionEngine *engine = nullptr);
  ~Engine();

  mlir::ExecutionEngine *get() const { return engine.get(); }

  /// Why shared libraries could not be loaded. The engine does without them.
  llvm::ArrayRef<std::string> loadFailures() const { return libraries->failures(); }

  llvm::Error define(llvm::StringRef name, void *address);

  // The first of these generates and links the code. If a symbol is missing it can be defined, and
  // the call tried again.

  /// Null if there is no such function.
  llvm::Expected<PackedFunction> lookup(llvm::StringRef name);
  llvm::Error linkConstructors();
  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> object();

  /// Runs compiled code, after linkConstructors().
  void runConstructors();

private:
  static void onDiagnostic(const llvm::DiagnosticInfo *diagnostic, void *engine);
  llvm::Error build(mlir::ModuleOp module, const Options &options);
  void noteSymbols(llvm::Module &module);
  void bind(llvm::StringRef name, void *address);
  llvm::Error resolveImports();
  llvm::Error link();
  llvm::Error guarded(llvm::function_ref<llvm::Error()> body);

  std::unique_ptr<mlir::ExecutionEngine> engine;
  /// Recursive, because a global constructor may call back into the engine.
  std::recursive_mutex mutex;
  /// Where imports are looked for, before the process. An engine made elsewhere has none.
  std::optional<Libraries> libraries;
  std::vector<std::string> imports;
  llvm::StringSet<> defined;
  /// Looking this up makes the code.
  std::string anyExport;
  /// What the code generator has complained of. The engine is of no use afterwards.
  std::string codegenErrors;
  bool objectDump = false;
  bool hasConstructors = false;
  bool linked = false;
};

} // namespace keel::jit
