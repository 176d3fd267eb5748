#include "context/Registry.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace keel {
namespace {

constexpr const char *ownPackage = "mlir.dialects";

struct Registry {
  std::vector<std::string> searchPackages{ownPackage};
  /// For each dialect that has been looked for, whether it has a module.
  llvm::StringMap<bool> searched;
  PyTypeObject *opView = nullptr;
  llvm::StringMap<nb::object> opClasses, dialectClasses;
  /// Changes when a lookup may give a new answer.
  unsigned version = 0;
};
auto &registry = *new Registry;

/// Whether `name` exists. An error from inside the module is not hidden.
bool importIfPresent(const std::string &name) {
  try {
    nb::module_::import_(name.c_str());
    return true;
  } catch (nb::python_error &error) {
    if (!error.matches(PyExc_ModuleNotFoundError))
      throw;
    std::string missing = nb::str(error.value().attr("name")).c_str();
    if (!StringRef(name + ".").starts_with(missing + "."))
      throw;
    return false;
  }
}

bool importFrom(const std::string &package, StringRef dialect) {
  if (package == ownPackage) {
    nb::module_::import_("mlir.dialects._loader").attr("load")(dialect);
    if (registry.dialectClasses.contains(dialect))
      return true;
  }
  return importIfPresent(package + "." + dialect.str());
}

/// The dialect keeps these classes alive.
struct OwnClasses : Context::State {
  llvm::StringMap<nb::handle> ops, dialects;
};

struct OpClassCache : Context::State {
  llvm::DenseMap<OperationName, PyTypeObject *> classes;
  unsigned version = 0;
};

void add(llvm::StringMap<nb::object> &map, StringRef noun, StringRef name, nb::handle cls,
         bool replace) {
  nb::object &entry = map[name];
  if (entry && !replace)
    throwRuntimeError("{0} '{1}' is already registered", noun, name);
  ++registry.version;
  nb::object replaced = std::exchange(entry, nb::borrow(cls));
}

nb::handle lookUp(const llvm::StringMap<nb::object> &map, StringRef name) {
  auto found = map.find(name);
  return found == map.end() ? nb::handle() : nb::handle(found->second);
}

/// Python gives every subclass its general, slow memory management. Most have no need of it.
void manageLikeOpView(PyTypeObject *cls) {
  PyTypeObject *base = registry.opView;
  if (cls->tp_basicsize != base->tp_basicsize || cls->tp_dictoffset != base->tp_dictoffset ||
      cls->tp_finalize)
    return;
  cls->tp_alloc = base->tp_alloc;
  cls->tp_free = base->tp_free;
  cls->tp_dealloc = base->tp_dealloc;
  cls->tp_traverse = base->tp_traverse;
}

} // namespace

bool loadDialectModule(StringRef dialect) {
  if (auto found = registry.searched.find(dialect); found != registry.searched.end())
    return found->second;
  // The name of an unregistered op can hold anything.
  bool isIdentifier = !dialect.empty() &&
                      llvm::all_of(dialect, [](char c) { return llvm::isAlnum(c) || c == '_'; });
  bool found =
      isIdentifier && llvm::any_of(std::vector(registry.searchPackages),
                                   [&](auto &package) { return importFrom(package, dialect); });
  return registry.searched[dialect] = found;
}

void registerOpClass(StringRef name, nb::handle cls, bool replace) {
  if (!PyType_Check(cls.ptr()) ||
      !PyType_IsSubtype(reinterpret_cast<PyTypeObject *>(cls.ptr()), registry.opView))
    throwTypeError("the class of '{0}' must be a subclass of OpView", name);
  add(registry.opClasses, "Operation", name, cls, replace);
  manageLikeOpView(reinterpret_cast<PyTypeObject *>(cls.ptr()));
}

void registerDialectClass(StringRef dialect, nb::handle cls, bool replace) {
  add(registry.dialectClasses, "Dialect namespace", dialect, cls, replace);
}

void registerOwnOpClass(Context &context, StringRef name, nb::handle cls) {
  context.state<OwnClasses>().ops[name] = cls;
  manageLikeOpView(reinterpret_cast<PyTypeObject *>(cls.ptr()));
}

void registerOwnDialectClass(Context &context, StringRef dialect, nb::handle cls) {
  context.state<OwnClasses>().dialects[dialect] = cls;
}

nb::dict ownDialectClasses(Context &context) {
  nb::dict classes;
  for (const auto &entry : context.state<OwnClasses>().dialects)
    classes[toPython(entry.first())] = entry.second ? entry.second : nb::none();
  return classes;
}

bool hasOpClass(StringRef name) { return registry.opClasses.contains(name); }
bool hasDialectClass(StringRef dialect) { return registry.dialectClasses.contains(dialect); }

[[gnu::noinline]] static PyTypeObject *findOpClass(Context &context, OperationName name,
                                                   OpClassCache &cache) {
  nb::handle own = name.isRegistered() ? context.state<OwnClasses>().ops.lookup(name.getStringRef())
                                       : nb::handle();
  if (!own)
    loadDialectModule(name.getDialectNamespace());
  if (std::exchange(cache.version, registry.version) != registry.version)
    cache.classes.clear();
  nb::handle cls = lookUp(registry.opClasses, name.getStringRef());
  if (own && !(cls && PyType_IsSubtype(reinterpret_cast<PyTypeObject *>(cls.ptr()),
                                       reinterpret_cast<PyTypeObject *>(own.ptr()))))
    cls = own;
  return cache.classes[name] = cls ? reinterpret_cast<PyTypeObject *>(cls.ptr()) : registry.opView;
}

PyTypeObject *opClassFor(Context &context, OperationName name) {
  auto &cache = context.state<OpClassCache>();
  if (LLVM_LIKELY(cache.version == registry.version))
    if (PyTypeObject *cls = cache.classes.lookup(name))
      return cls;
  return findOpClass(context, name, cache);
}

nb::handle dialectClassFor(Context &context, StringRef dialect) {
  if (nb::handle own = context.state<OwnClasses>().dialects.lookup(dialect))
    return own;
  loadDialectModule(dialect);
  return lookUp(registry.dialectClasses, dialect);
}

const std::vector<std::string> &dialectPackages() { return registry.searchPackages; }

void setDialectPackages(std::vector<std::string> packages) {
  registry.searchPackages = std::move(packages);
  registry.searched.clear();
  ++registry.version;
}

void startRegistry(PyTypeObject *opView) {
  registry.opView = opView;
  atInterpreterExit([] {
    ++registry.version;
    auto ops = std::move(registry.opClasses), dialects = std::move(registry.dialectClasses);
  });
}

} // namespace keel
