// What the Kernels and Functions of one compiled module share.

#pragma once

#include "ir/Handles.h"
#include "jit/bindings/Settings.h"
#include "jit/runtime/Stopwatch.h"
#include "jit/saving/Program.h"

namespace keel::jit {

class Compilation {
public:
  /// Checks and compiles the user's modules, of which `schedule` may be null.
  Compilation(const OpRef &module, const OpRef &schedule, bool isProfiled, Settings settings);
  /// Links the code of `saved` if it suits this process and these settings, and else compiles
  /// again.
  Compilation(Program saved, Settings settings);

  const Program &getProgram() const { return program; }
  const Settings &getSettings() const { return settings; }
  PackedFunction entryOf(const Signature &signature) const;
  /// One for each of the Program's timedOps.
  Timer *getTimers() const { return timers.get(); }

  const Stages &getStages();

  /// Lowers the kept IR once more, and gives it to `use` inside a Boundary.
  void lowerAgain(LoweringOptions options, llvm::StringRef failure,
                  llvm::function_ref<llvm::Error(Lowered)> use) const;

  int traverse(visitproc visit, void *arg) const { return settings.traverse(visit, arg); }

private:
  void compile(const OpRef &module, const OpRef &schedule, bool isProfiled);
  llvm::Error link();

  Settings settings;
  Program program;
  std::unique_ptr<LoadedObject> loaded;
  std::unique_ptr<Timer[]> timers;
  /// Apart from the Program, which another thread may be saving.
  std::optional<Stages> laterStages;
};

/// The Compilation inside a Python object, which this keeps alive.
class CompilationRef {
public:
  explicit CompilationRef(Compilation made) : owner(nb::cast(std::move(made))) {}
  explicit CompilationRef(nb::pointer_and_handle<Compilation> given) : owner(nb::borrow(given.h)) {}

  Compilation *operator->() const { return nb::inst_ptr<Compilation>(owner); }
  Compilation &operator*() const { return *operator->(); }
  nb::handle object() const { return owner; }

private:
  nb::object owner;
};

} // namespace keel::jit
