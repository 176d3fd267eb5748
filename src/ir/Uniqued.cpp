#include "ir/Uniqued.h"

#include "ir/Casters.h"
#include "ir/Source.h"

using namespace mlir;

namespace keel {
namespace {

/// Whether users can derive from it, and cast to it.
template <typename Family>
constexpr bool isOpen = llvm::is_one_of<Family, Type, Attribute, AffineExpr>::value;

template <typename Family>
const char *familyName;
template <typename Family>
const char *castParameterOf;
template <typename Family>
std::string capsuleName;

template <typename Family>
PyObject *compare(PyObject *self, PyObject *other, int operation) {
  if (!PyObject_TypeCheck(other, familyClass<Family>))
    Py_RETURN_NOTIMPLEMENTED;
  return equalityResult(payloadOf<Uniqued>(self).impl == payloadOf<Uniqued>(other).impl, operation);
}

Py_hash_t hash(PyObject *self) { return hashAddress(payloadOf<Uniqued>(self).impl); }

/// A pass, or bytecode, can make one that nests too deeply to print.
template <typename Family>
std::string textFor(Family value) {
  return runPrinter(Context::of(value.getContext()),
                    [&](llvm::raw_ostream &stream) { stream << printed(value); });
}

/// The class named `name` around the text of `value`.
template <typename Family>
Text describe(const char *name, Family value) {
  return {(Twine(name) + "(" + textFor(value) + ")").str()};
}

template <typename Family>
void addCastingConstructor(Class &cls, const char *name, bool (*matches)(Family)) {
  cls.method(
      "__init__",
      [name, matches](nb::handle object, Family value) {
        if (!PyObject_TypeCheck(object.ptr(), familyClass<Family>))
          throwWrongType("self", familyName<Family>, object);
        auto *self = &payloadOf<Uniqued>(object);
        if (matches && !matches(value))
          throwValueError("Cannot cast {0} to {1} (from {2}({3}))",
                          std::is_same_v<Family, AffineExpr>
                              ? std::string("affine expression")
                              : StringRef(familyName<Family>).lower(),
                          name, familyName<Family>, textFor(value));
        // A call in progress may be using the old value, so its context must stay.
        if (self->impl && self->impl != value.getAsOpaquePointer())
          throwRuntimeError("the object is already initialized");
        Context &context = Context::of(value.getContext());
        *self = {nb::borrow(context.object()), &context, value.getAsOpaquePointer()};
      },
      nb::arg(matches && std::is_same_v<Family, Attribute> ? "cast_from_attr"
                                                           : castParameterOf<Family>));
}

template <typename Family>
void addCapsules(Class &cls) {
  cls.property("_CAPIPtr",
               [](Family self) {
                 return makeCapsule(self.getAsOpaquePointer(), capsuleName<Family>.c_str());
               })
      .staticMethod("_CAPICreate", [](nb::handle capsule) {
        auto value =
            Family::getFromOpaquePointer(capsulePointer(capsule, capsuleName<Family>.c_str()));
        nb::object context = Context::wrapForeign(value.getContext(), /*takeOwnership=*/false);
        return wrapAs(familyClass<Family>, value);
      });
}

} // namespace

template <IsUniqued Family>
Class createFamily(nb::handle scope, const char *name, const char *doc, const char *castParameter) {
  familyName<Family> = name;
  castParameterOf<Family> = castParameter;
  capsuleName<Family> = (Twine("mlir.ir.") + name + "._CAPIPtr").str();

  Class cls = Class::create<Uniqued>(
      scope, name,
      {.doc = doc,
       .open = isOpen<Family>,
       .slots = {slot(Py_tp_richcompare, compare<Family>), slot(Py_tp_hash, hash)}});
  familyClass<Family> = cls.pointer();

  cls.property("context", [](Family self) { return contextObject(Context::of(self.getContext())); })
      .method("__str__", [](Family self) { return Text{textFor(self)}; })
      .method(
          "dump", [](Family self) { llvm::errs() << textFor(self) << "\n"; },
          "Prints it to standard error.");
  addCapsules<Family>(cls);
  cls.method("__repr__", [name](Family self) { return describe(name, self); });
  if constexpr (isOpen<Family>) {
    addCastingConstructor<Family>(cls, name, nullptr);
    cls.method(
        "maybe_downcast", [](Family self) { return self; },
        "The same, as its most specific class.");
  }
  return cls;
}

template <IsUniqued Family>
Class detail::createSubclass(nb::handle scope, const char *name, const SubclassOptions &options,
                             bool (*matches)(Family), StringRef mlirName) {
  Class cls = Class::create<Uniqued>(scope, name,
                                     {.doc = options.doc,
                                      .base = options.base ? options.base : familyClass<Family>,
                                      .open = true,
                                      .slots = options.slots});
  addCastingConstructor(cls, name, matches);

  if constexpr (std::is_same_v<Family, AffineExpr>) {
    if (options.downcast)
      addDowncast(TypeID::get<void>(), matches, cls.pointer());
  } else {
    cls.method("__repr__", [name](Family self) { return describe(name, self); });
    cls.makeGeneric();
    if constexpr (isOpen<Family>) {
      addMatcher(cls.pointer(), matches);
      if (options.typeID && options.downcast)
        addDowncast(*options.typeID, matches, cls.pointer());
    }
    cls.staticProperty("static_typeid", [name, typeID = options.typeID] {
      if (!typeID)
        throwAttributeError("{0} has no typeid", name);
      return *typeID;
    });
    if (!mlirName.empty())
      cls.set(std::is_same_v<Family, Type> ? "type_name" : "attr_name", toPython(mlirName));
  }
  return cls;
}

template Class createFamily<Type>(nb::handle, const char *, const char *, const char *);
template Class createFamily<Attribute>(nb::handle, const char *, const char *, const char *);
template Class createFamily<Location>(nb::handle, const char *, const char *, const char *);
template Class createFamily<AffineExpr>(nb::handle, const char *, const char *, const char *);
template Class createFamily<AffineMap>(nb::handle, const char *, const char *, const char *);
template Class createFamily<IntegerSet>(nb::handle, const char *, const char *, const char *);

template Class detail::createSubclass(nb::handle, const char *, const SubclassOptions &,
                                      bool (*)(Type), StringRef);
template Class detail::createSubclass(nb::handle, const char *, const SubclassOptions &,
                                      bool (*)(Attribute), StringRef);
template Class detail::createSubclass(nb::handle, const char *, const SubclassOptions &,
                                      bool (*)(AffineExpr), StringRef);
template Class detail::createSubclass(nb::handle, const char *, const SubclassOptions &,
                                      bool (*)(Location), StringRef);

} // namespace keel
