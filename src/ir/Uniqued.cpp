#include "ir/Uniqued.h"

#include "context/Plain.h"
#include "ir/Casters.h"
#include "ir/Source.h"

#include "mlir/IR/AsmState.h"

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

/// Making a state asks every dialect for its aliases, which plain values do not use.
struct PlainPrinter : Context::State {
  std::optional<AsmState> state;
};

/// Returns false, and writes nothing, unless `value` is plain.
template <typename Family>
bool printIfPlain(Context &context, Family value, SmallVectorImpl<char> &text) {
  if constexpr (llvm::is_one_of<Family, Type, Attribute>::value) {
    MLIRContext *raw = context.get();
    if (!isPlain(value))
      return false;
    std::optional<AsmState> &state = context.state<PlainPrinter>().state;
    llvm::raw_svector_ostream stream(text);
    value.print(stream, state ? *state : state.emplace(raw));
    return true;
  } else if constexpr (std::is_same_v<Family, Location>) {
    return printIfPlain<Attribute>(context, LocationAttr(value), text);
  }
  return false;
}

template <typename Family>
std::string textFor(Family value) {
  Context &context = Context::of(value.getContext());
  if (SmallString<128> text; printIfPlain(context, value, text))
    return text.str().str();
  // A pass, or bytecode, can make one that nests too deeply to print.
  return runPrinter(context, [&](llvm::raw_ostream &stream) { stream << printed(value); });
}

/// `str()` without the look-up of `__str__`, until a program replaces that.
template <typename Family>
PyObject *strSlot(PyObject *self) {
  return slotBarrier("", [&] {
    SmallString<128> text;
    std::optional<Family> value = unwrap<Family>(self);
    if (value && printIfPlain(*payloadOf<Uniqued>(self).context, *value, text))
      return toPython(text.str());
    return nb::handle(reinterpret_cast<PyObject *>(familyClass<Family>))
        .attr("__str__")(nb::handle(self));
  });
}

/// The class named `name` around the text of `value`.
template <typename Family>
Text describe(const char *name, Family value) {
  return {(Twine(name) + "(" + textFor(value) + ")").str()};
}

template <typename Family>
std::string describeFailedCast(const char *name, Family value) {
  std::string noun = std::is_same_v<Family, AffineExpr> ? "affine expression"
                                                        : StringRef(familyName<Family>).lower();
  return "Cannot cast " + noun + " to " + name + " (from " +
         describe(familyName<Family>, value).text + ")";
}

nb::object callThroughType(PyTypeObject *cls, PyObject *const *args, size_t count,
                           PyObject *keywords) {
  nb::list positional;
  nb::dict named;
  for (PyObject *argument : ArrayRef(args, count))
    positional.append(nb::handle(argument));
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); ++i)
    named[nb::handle(PyTuple_GET_ITEM(keywords, i))] = nb::handle(args[count + i]);
  return nb::steal(PyType_Type.tp_call(reinterpret_cast<PyObject *>(cls),
                                       nb::tuple(positional).ptr(), named.ptr()));
}

template <typename Family>
struct Cast {
  const char *name;
  bool (*matches)(Family);
  /// The `__init__` that the class was given. It lives as long as the process.
  nb::handle init;
};
template <typename Family>
auto &casts = *new llvm::DenseMap<PyTypeObject *, Cast<Family>>;

/// `cls(value)` without the tuple and dispatch of `type.__call__`. Programs also test for a kind by
/// catching its failure, so that takes no C++ exception. Subclasses do not inherit this.
template <typename Family>
PyObject *callClass(PyObject *object, PyObject *const *args, size_t count, PyObject *keywords) {
  static PyObject *initName = PyUnicode_InternFromString("__init__");
  auto *cls = reinterpret_cast<PyTypeObject *>(object);
  auto [name, matches, init] = casts<Family>.lookup(cls);
  bool isUsual = PyVectorcall_NARGS(count) == 1 && !keywords && cls->tp_new == PyType_GenericNew &&
                 init.is(_PyType_Lookup(cls, initName));
  return slotBarrier(name, [&] {
    std::optional<Family> value = isUsual ? unwrap<Family>(args[0]) : std::nullopt;
    if (!value)
      return callThroughType(cls, args, PyVectorcall_NARGS(count), keywords);
    if (!matches || matches(*value))
      return instantiate(cls, payloadOf<Uniqued>(args[0]));
    Error(PyExc_ValueError, describeFailedCast(name, *value)).restore(name);
    return nb::object();
  });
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
          throw Error(PyExc_ValueError, describeFailedCast(name, value));
        // A call in progress may be using the old value, so its context must stay.
        if (self->impl && self->impl != value.getAsOpaquePointer())
          throwRuntimeError("the object is already initialized");
        Context &context = Context::of(value.getContext());
        *self = {nb::borrow(context.object()), &context, value.getAsOpaquePointer()};
      },
      nb::arg(matches && std::is_same_v<Family, Attribute> ? "cast_from_attr"
                                                           : castParameterOf<Family>));
  casts<Family>[cls.pointer()] = {name, matches,
                                  nb::object(cls.object().attr("__init__")).release()};
  cls.pointer()->tp_vectorcall = callClass<Family>;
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
  familyComparison<Family> = compare<Family>;

  cls.property("context", [](Family self) { return contextObject(Context::of(self.getContext())); })
      .method("__str__", [](Family self) { return Text{textFor(self)}; })
      .method(
          "dump", [](Family self) { llvm::errs() << textFor(self) << "\n"; },
          "Prints it to standard error.");
  if constexpr (llvm::is_one_of<Family, Type, Attribute>::value)
    cls.pointer()->tp_str = strSlot<Family>;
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
