// ir.Context, and the `context=None` argument.

#pragma once

#include "compat/DialectNeeds.h"
#include "context/DiagnosticHandlers.h"
#include "lifetime/Refs.h"
#include "python/Conversions.h"

#include "mlir/IR/MLIRContext.h"

#include <memory>

namespace llvm {
class ThreadPoolInterface;
} // namespace llvm

namespace keel {

class ThreadPool;

/// Dialects load on first use: call loadDialectOf() or operationName() before making a dialect's
/// objects.
///
/// MLIR's locks are off but while a Boundary has let go of the GIL, which otherwise does their job.
class Context : public ContextBase {
public:
  /// State that another part of Keel keeps for each context. See state().
  struct State {
    virtual ~State() = default;
    virtual int traverse(visitproc, void *) { return 0; }
    /// Drops the Python references that traverse() reports.
    virtual void clear() {}
  };

  Context(nb::handle self, mlir::MLIRContext *context, bool owned);
  ~Context();

  /// The wrapper of a context that some live Python object refers to.
  static Context &of(mlir::MLIRContext *context) {
    return recent && recent->context == context ? *recent : find(context);
  }
  static Context &of(const Ref &ref) { return static_cast<Context &>(ref.context()); }
  /// The wrapper of a context that comes from another extension, made if need be.
  static nb::object wrapForeign(mlir::MLIRContext *context, bool takeOwnership);
  static size_t liveCount();
  /// For the child of a fork().
  static void noteFork();

  /// Waits while another thread is running MLIR in it, as Ref::get() does.
  mlir::MLIRContext *get() const {
    mutex.await();
    return context;
  }
  /// False for the context of another extension.
  bool isOwned() const { return owned; }
  /// As version(), but also changes with what the context allows and has loaded.
  uint64_t validityVersion();
  DiagnosticHandlers &diagnosticHandlers() { return handlers; }

  /// Loads the dialect that "dialect.name" names, if there is one.
  void loadDialectOf(llvm::StringRef qualifiedName);
  void loadAllDialects();
  /// Passes and patterns make ops of dialects that they never declare.
  void loadDialects(DialectNeed need);
  /// Loads the op's dialect. Throws ValueError for an op that this context does not allow.
  mlir::OperationName operationName(llvm::StringRef name);

  /// Throws ValueError if the dialect of `name` exists and has no such op: a misspelt name would
  /// match nothing, and nobody would know why.
  void checkOpCanExist(llvm::StringRef name, llvm::StringRef argument);
  /// Whether it stands for a context that had all dialects loaded from the start.
  bool hasAllDialects = true;

  /// Throws ValueError unless the type, attribute, location or affine object is from this context.
  template <typename T>
  T own(T object, const llvm::Twine &argument) const {
    if (LLVM_UNLIKELY(object.getContext() != context))
      throwForeign(argument);
    return object;
  }
  template <typename Range>
  void ownAll(const Range &objects, const llvm::Twine &argument) const {
    for (auto object : objects)
      own(object, argument);
  }

  /// This context's one T, a State with a default constructor. It is destroyed before MLIR's
  /// context.
  template <typename T>
  T &state() {
    State *made = stateByIndex[stateIndex<T>];
    return static_cast<T &>(LLVM_LIKELY(made) ? *made : makeState<T>());
  }
  int traverse(visitproc visit, void *arg);
  void clear();

  bool isMultithreaded() const { return multithreaded; }
  void setMultithreaded(bool enable) { multithreaded = enable; }
  /// The pool of parallel runs; the context's own unless one was set.
  llvm::ThreadPoolInterface &threadPool();
  void sharePool(std::shared_ptr<ThreadPool> shared) { pool = std::move(shared); }

private:
  static Context &find(mlir::MLIRContext *context);
  [[noreturn]] static void throwForeign(const llvm::Twine &argument);

  template <typename T>
  [[gnu::noinline]] State &makeState() {
    return *(stateByIndex[stateIndex<T>] = states.emplace_back(std::make_unique<T>()).get());
  }

  static inline Context *recent = nullptr;
  /// These are counted as the library loads.
  static inline size_t stateKinds = 0;
  template <typename T>
  static inline const size_t stateIndex = stateKinds++;

  mlir::MLIRContext *context;
  bool owned;
  bool multithreaded = true;
  /// What validityVersion() last saw.
  std::pair<size_t, bool> rules;
  DiagnosticHandlers handlers;
  std::shared_ptr<ThreadPool> pool;
  /// In the order of their making.
  llvm::SmallVector<std::unique_ptr<State>, 8> states;
  std::vector<State *> stateByIndex = std::vector<State *>(stateKinds);
};

/// As a result, an ir.Context.
using ContextObject = Annotated<"mlir.ir.Context">;
inline ContextObject contextObject(const ContextBase &context) {
  return {nb::borrow(context.object())};
}

/// The innermost `with` context of this thread or task, or null.
Context *currentContext();

/// An argument that defaults to the current context. Declare it as `contextArg()`.
class DefaultContext {
public:
  explicit DefaultContext(Context *given = nullptr) : given(given) {}

  /// Throws RuntimeError if none was given and none is entered.
  Context &operator*() const {
    Context *context = given ? given : currentContext();
    if (LLVM_UNLIKELY(!context))
      throwMissing();
    context->mutex.await();
    return *context;
  }
  Context *operator->() const { return &**this; }
  mlir::MLIRContext *get() const { return (**this).get(); }

  /// For a call whose other arguments already tell the context: only one that was given counts.
  Context &orThatOf(mlir::MLIRContext *implied) const {
    return given ? **this : Context::of(implied);
  }

private:
  [[noreturn]] static void throwMissing();

  Context *given;
};

inline auto contextArg() { return nb::arg("context").none() = nb::none(); }

} // namespace keel

namespace nanobind::detail {

template <>
struct type_caster<keel::DefaultContext> {
  NB_TYPE_CASTER(keel::DefaultContext, const_name("mlir.ir.Context"))

  bool from_python(handle source, uint32_t, cleanup_list *) noexcept {
    keel::Context *given = nullptr;
    if (!source.is_none() && !try_cast(source, given, /*convert=*/false))
      return false;
    value = keel::DefaultContext(given);
    return true;
  }
};

} // namespace nanobind::detail
