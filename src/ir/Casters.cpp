#include "ir/Casters.h"

#include "context/Registry.h"
#include "ir/Bindings.h"

using namespace mlir;

namespace keel {
namespace {

struct UserCasters {
  nb::object type, value;
};
auto &userCasters = *new llvm::DenseMap<TypeID, UserCasters>;
/// The kind of type that was last looked up in vain, as the next one mostly will be.
std::optional<TypeID> knownToHaveNoValueCaster;

template <typename Family>
struct Downcasts {
  struct Candidate {
    bool (*matches)(Family);
    PyTypeObject *cls;
  };
  struct Kind {
    llvm::SmallVector<Candidate, 1> candidates;
    bool dialectModuleLoaded = false;
  };
  static inline auto &kinds = *new llvm::DenseMap<TypeID, Kind>;
  static inline auto &matchers = *new llvm::DenseMap<PyTypeObject *, bool (*)(Family)>;
  static inline PyTypeObject *(*lastResort)(Family) = nullptr;

  static PyTypeObject *classFor(const Kind &kind, Family value) {
    for (const Candidate &candidate : llvm::reverse(kind.candidates))
      if (candidate.matches(value))
        return candidate.cls;
    PyTypeObject *last = lastResort ? lastResort(value) : nullptr;
    return last ? last : familyClass<Family>;
  }

  /// A dialect's module may register casters, so it is imported when its first value appears.
  static const Kind &kindOf(Family value) {
    Kind &kind = kinds[value.getTypeID()];
    return LLVM_LIKELY(kind.dialectModuleLoaded) ? kind : loadKindOf(value);
  }

  [[gnu::noinline]] static const Kind &loadKindOf(Family value) {
    if (StringRef dialect = value.getDialect().getNamespace(); dialect != "builtin")
      loadDialectModule(dialect);
    Kind &current = kinds[value.getTypeID()];
    current.dialectModuleLoaded = true;
    return current;
  }
};

nb::handle userCaster(TypeID typeID, nb::object UserCasters::*which) {
  auto found = userCasters.find(typeID);
  return found == userCasters.end() ? nb::handle() : found->second.*which;
}

template <typename Family>
nb::object downcast(Family value) {
  const auto &kind = Downcasts<Family>::kindOf(value);
  if (nb::object caster = nb::borrow(userCaster(value.getTypeID(), &UserCasters::type)))
    return caster(wrapAs(familyClass<Family>, value));
  return wrapAs(Downcasts<Family>::classFor(kind, value), value);
}

template <typename Family>
bool hasClass(TypeID typeID) {
  auto found = Downcasts<Family>::kinds.find(typeID);
  return found != Downcasts<Family>::kinds.end() && !found->second.candidates.empty();
}

void defineRegistration(nb::module_ &root, const char *name, nb::object UserCasters::*which,
                        const char *doc) {
  root.def(
      name,
      [which](TypeID typeID, bool replace)->Annotated<"collections.abc.Callable[[_F], _F]"> {
        return {nb::cpp_function([=](nb::callable caster) {
          bool isType = which == &UserCasters::type;
          bool native = isType && (hasClass<Type>(typeID) || hasClass<Attribute>(typeID));
          if (!replace && (native || userCaster(typeID, which)))
            throwRuntimeError("{0} caster is already registered for this TypeID; pass replace=True",
                              isType ? "Type" : "Value");
          knownToHaveNoValueCaster.reset();
          nb::object replaced = std::exchange(userCasters[typeID].*which, caster);
          return caster;
        })};
      },
      nb::arg("typeid"), nb::kw_only(), nb::arg("replace") = false, doc);
}

} // namespace

template <IsUniqued Family>
void addDowncast(TypeID typeID, bool (*matches)(Family), PyTypeObject *cls) {
  Downcasts<Family>::kinds[typeID].candidates.push_back({matches, cls});
}

template <IsUniqued Family>
void setLastDowncast(PyTypeObject *(*classOf)(Family)) {
  Downcasts<Family>::lastResort = classOf;
}

template <IsUniqued Family>
void addMatcher(PyTypeObject *cls, bool (*matches)(Family)) {
  Downcasts<Family>::matchers[cls] = matches;
}

template <IsUniqued Family>
bool (*matcherOf(PyTypeObject *cls))(Family) {
  for (; cls; cls = cls->tp_base)
    if (auto matches = Downcasts<Family>::matchers.lookup(cls))
      return matches;
  return nullptr;
}

#define KEEL_INSTANTIATE(Family)                                                                   \
  template void addDowncast(TypeID, bool (*)(Family), PyTypeObject *);                             \
  template void setLastDowncast(PyTypeObject *(*)(Family));                                        \
  template void addMatcher(PyTypeObject *, bool (*)(Family));                                      \
  template bool (*matcherOf<Family>(PyTypeObject *))(Family)
KEEL_INSTANTIATE(Type);
KEEL_INSTANTIATE(Attribute);
template void addDowncast(TypeID, bool (*)(AffineExpr), PyTypeObject *);

[[gnu::flatten]] nb::object wrap(Type type) { return downcast(type); }
[[gnu::flatten]] nb::object wrap(Attribute attribute) { return downcast(attribute); }

nb::object wrap(AffineExpr expression) {
  using Table = Downcasts<AffineExpr>;
  // The class goes by the kind alone, of which that of a symbol is the last.
  static std::array<PyTypeObject *, llvm::to_underlying(AffineExprKind::SymbolId) + 1> byKind;
  PyTypeObject *&cls = byKind[llvm::to_underlying(expression.getKind())];
  if (!cls)
    cls = Table::classFor(Table::kinds[TypeID::get<void>()], expression);
  return wrapAs(cls, expression);
}

[[gnu::noinline]] static nb::handle findValueCaster(Type type) {
  Downcasts<Type>::kindOf(type);
  nb::handle caster = userCaster(type.getTypeID(), &UserCasters::value);
  if (!caster)
    knownToHaveNoValueCaster = type.getTypeID();
  return caster;
}

nb::handle valueCasterFor(Type type) {
  return type.getTypeID() == knownToHaveNoValueCaster ? nb::handle() : findValueCaster(type);
}

void bindCasters(nb::module_ &root) {
  defineRegistration(root, "register_type_caster", &UserCasters::type,
                     "A decorator: the function converts each type or attribute with this TypeID.");
  defineRegistration(root, "register_value_caster", &UserCasters::value,
                     "A decorator: the function converts each value whose type has this TypeID.");
  atInterpreterExit([] { auto dropped = std::move(userCasters); });
}

} // namespace keel
