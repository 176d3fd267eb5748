#include "context/Context.h"

#include "context/AllContexts.h"
#include "context/Boundary.h"
#include "context/ThreadPool.h"

using namespace mlir;

namespace keel {
namespace {

auto &liveContexts = *new llvm::DenseMap<MLIRContext *, Context *>;

struct LoadedDialects : Context::State {
  /// How many dialects the registry had when all were last loaded.
  size_t count = 0;
  /// The hash of what was loaded when folding last had all that it needs.
  llvm::hash_code readyToFold = 0;
};

size_t countAvailable(MLIRContext &context) {
  return llvm::range_size(context.getDialectRegistry().getDialectNames());
}

/// Registered names that were asked for lately, which saves hashing them.
struct RecentOpNames : Context::State {
  std::array<std::optional<OperationName>, 64> names;
};

} // namespace

Context::Context(nb::handle self, MLIRContext *context, bool owned)
    : context(context), owned(owned) {
  this->self = self;
  liveContexts[context] = this;
  if (owned) {
    context->disableMultithreading();
    Boundary::routeDiagnostics(*this);
  }
}

Context::~Context() {
  sweepOrphans(*this);
  liveContexts.erase(context);
  if (recent == this)
    recent = nullptr;
  handlers.clear();
  if (!mutex.tryAwait()) {
    // The thread that fork() left behind may have been half-way through changing it.
    for (std::unique_ptr<State> &state : states)
      std::ignore = state.release();
    return;
  }
  states.clear();
  if (owned)
    delete context;
}

Context &Context::find(MLIRContext *context) {
  Context *found = liveContexts.lookup(context);
  if (!found)
    throwValueError("the object belongs to a context that Python does not know");
  return *(recent = found);
}

nb::object Context::wrapForeign(MLIRContext *context, bool takeOwnership) {
  if (Context *known = liveContexts.lookup(context))
    return nb::borrow(known->object());
  nb::object wrapper = nb::inst_alloc(nb::type<Context>());
  new (nb::inst_ptr<Context>(wrapper)) Context(wrapper, context, takeOwnership);
  nb::inst_mark_ready(wrapper);
  Context::of(context).noteSharedWithC();
  return wrapper;
}

size_t Context::liveCount() { return liveContexts.size(); }

std::vector<nb::object> allContexts() {
  std::vector<nb::object> objects;
  for (Context *live : llvm::make_second_range(liveContexts))
    objects.push_back(nb::borrow(live->object()));
  return objects;
}

void awaitAllContexts() {
  auto isBusy = [](const auto &live) {
    return live.second->mutex.isHeld() && !live.second->mutex.isOrphaned();
  };
  // Waiting lets other threads make, destroy and lock contexts.
  for (auto busy = llvm::find_if(liveContexts, isBusy); busy != liveContexts.end();
       busy = llvm::find_if(liveContexts, isBusy)) {
    nb::object keptAlive = nb::borrow(busy->second->object());
    busy->second->mutex.await();
  }
}

void Context::noteFork() {
  ThreadPool::noteFork();
  for (Context *live : llvm::make_second_range(liveContexts)) {
    live->mutex.noteFork();
    // Its locks may be held for good.
    if (live->mutex.isOrphaned())
      live->context->disableMultithreading();
  }
}

void Context::loadDialectOf(StringRef qualifiedName) {
  mutex.await();
  auto [dialect, name] = qualifiedName.split('.');
  if (!name.empty())
    context->getOrLoadDialect(dialect);
}

void Context::loadAllDialects() {
  mutex.await();
  size_t available = countAvailable(*context);
  if (size_t &loaded = state<LoadedDialects>().count; loaded != available) {
    context->loadAllAvailableDialects();
    loaded = available;
  }
}

void Context::loadDialects(DialectNeed need) {
  if (need == DialectNeed::None)
    return;
  mutex.await();
  // The translations to LLVM IR register one more, vcix.
  if (need == DialectNeed::All || countAvailable(*context) != numStockDialects + 1)
    return loadAllDialects();
  llvm::hash_code &readyToFold = state<LoadedDialects>().readyToFold;
  if (readyToFold == context->getRegistryHash())
    return;
  if (!loadForFolding(*context))
    loadAllDialects();
  readyToFold = context->getRegistryHash();
}

OperationName Context::operationName(StringRef name) {
  mutex.await();
  auto &recentNames = state<RecentOpNames>().names;
  std::optional<OperationName> &recentName =
      recentNames[name.empty() ? 0 : (31 * name.size() + name.back()) % recentNames.size()];
  if (recentName && recentName->getStringRef() == name)
    return *recentName;
  if (name.empty() || name.contains('\0'))
    throwValueError("the name of an op cannot be empty or hold a null character");
  if (auto registered = RegisteredOperationName::lookup(name, context))
    return recentName.emplace(*registered);
  loadDialectOf(name);
  if (auto registered = RegisteredOperationName::lookup(name, context))
    return *registered;
  if (!context->allowsUnregisteredDialects() && !context->getLoadedDialect(name.split('.').first))
    throwValueError("'{0}' is not in a registered dialect; load its dialect, or set "
                    "allow_unregistered_dialects on the context",
                    name);
  return {name, context};
}

void Context::checkOpCanExist(StringRef name, StringRef argument) {
  loadDialectOf(name);
  Dialect *dialect = context->getLoadedDialect(name.split('.').first);
  if (dialect && !dialect->allowsUnknownOperations() && !context->isOperationRegistered(name))
    throwValueError("{0} is '{1}', but the {2} dialect has no such op", argument, name,
                    dialect->getNamespace());
}

uint64_t Context::validityVersion() {
  std::pair<size_t, bool> now(context->getRegistryHash(), context->allowsUnregisteredDialects());
  if (std::exchange(rules, now) != now)
    noteEdit();
  return version();
}

int Context::traverse(visitproc visit, void *arg) {
  for (const std::unique_ptr<State> &state : states)
    if (int result = state->traverse(visit, arg))
      return result;
  return handlers.traverse(visit, arg);
}

void Context::clear() {
  handlers.clear();
  // Dropping a reference can run code that adds a state.
  for (size_t i = 0; i < states.size(); ++i) // NOLINT(modernize-loop-convert)
    states[i]->clear();
}

llvm::ThreadPoolInterface &Context::threadPool() {
  if (!pool)
    pool = std::make_shared<ThreadPool>();
  return pool->get();
}

void Context::throwForeign(const Twine &argument) {
  throwValueError("{0} belongs to another context", argument.str());
}

void DefaultContext::throwMissing() {
  throwRuntimeError("a Context is needed: pass one as context=, or call this in `with Context():`");
}

} // namespace keel
