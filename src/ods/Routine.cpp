#include "ods/Routine.h"

#include "ods/Accessors.h"
#include "ods/Conversion.h"

#include <nanobind/stl/string.h>

using llvm::StringRef;

namespace keel::ods {

static PyTypeObject *routineClass;
static PyObject *initName;
static PyObject *operationNameName;

static const OpRef &viewOf(PyObject *self) {
  if (!PyObject_TypeCheck(self, classes.opView))
    throwBadArgument("self", "an OpView", self);
  return payloadOf<OpRef>(self);
}

static Call callOf(PyObject *const *args, size_t count, PyObject *keywords) {
  return {args, static_cast<size_t>(PyVectorcall_NARGS(count)), keywords};
}

static nb::object forward(nb::handle callable, const Call &call) {
  return stealOrThrow(
      PyObject_Vectorcall(callable.ptr(), call.arguments, call.numPositional, call.keywords));
}

static OpRef tryShortcut(const Routine &routine, const Call &call) {
  Arguments arguments;
  routine.shortcut->parameters.bind(call, arguments);
  return routine.shortcut->build(*routine.spec, arguments);
}

static void initializeByHand(const Routine &routine, nb::handle self, const Call &call) {
  // In a subclass, the definition's `super()` may lead anywhere.
  if (OpRef op = self.type().is(routine.cls) ? tryShortcut(routine, call) : OpRef())
    payloadOf<OpRef>(self) = std::move(op);
  else
    forward(stealOrThrow(PyMethod_New(routine.definition.ptr(), self.ptr())), call);
}

static void initialize(const Routine &routine, nb::handle self, const Call &call) {
  if (routine.shortcut)
    return initializeByHand(routine, self, call);
  const OpSpec &spec = *routine.spec;
  Arguments arguments;
  spec.classParameters.bind(call, arguments);
  nb::object name = nb::borrow(spec.nameObject);
  if (!self.type().is(routine.cls))
    name = self.type().attr(operationNameName);
  StringRef opName =
      name.is(spec.nameObject) ? spec.name : fromPython<StringRef>(name, "OPERATION_NAME", "a str");
  payloadOf<OpRef>(self) = construct({spec, arguments, &Member::classParameter, opName});
}

static PyObject *callInit(PyObject *callable, PyObject *const *args, size_t count,
                          PyObject *keywords) {
  const Routine &routine = payloadOf<Routine>(callable);
  return slotBarrier(routine.spec->name, [&] {
    size_t numPositional = PyVectorcall_NARGS(count);
    if (numPositional == 0)
      throwTypeError("missing required positional argument 'self'");
    viewOf(args[0]);
    initialize(routine, args[0], {args + 1, numPositional - 1, keywords});
    return nb::none();
  });
}

/// Calls a class whose `__init__` is a Routine, without the tuple and dict of `type.__call__`.
static PyObject *callClass(PyObject *callable, PyObject *const *args, size_t count,
                           PyObject *keywords) {
  auto *cls = reinterpret_cast<PyTypeObject *>(callable);
  nb::object init = nb::borrow(_PyType_Lookup(cls, initName));
  if (LLVM_UNLIKELY(!init || Py_TYPE(init.ptr()) != routineClass ||
                    payloadOf<Routine>(init).role != Role::Init ||
                    cls->tp_new != classes.opView->tp_new)) {
    // The class has been patched.
    cls->tp_vectorcall = nullptr;
    return PyObject_Vectorcall(callable, args, count, keywords);
  }
  const Routine &routine = payloadOf<Routine>(init);
  return slotBarrier(routine.spec->name, [&] {
    nb::object self = wrapAs(cls, OpRef());
    initialize(routine, self, callOf(args, count, keywords));
    return self;
  });
}

static nb::object resultsOf(const Routine &routine, OpRef op) {
  unsigned count = op->getNumResults();
  if (count != 0)
    return count == 1 ? wrap(ValueRef::result(op, 0)) : resultList(op);
  return routine.cls ? wrapAs(reinterpret_cast<PyTypeObject *>(routine.cls.ptr()), std::move(op))
                     : wrap(std::move(op));
}

static PyObject *callFunction(PyObject *callable, PyObject *const *args, size_t count,
                              PyObject *keywords) {
  const Routine &routine = payloadOf<Routine>(callable);
  const OpSpec &spec = *routine.spec;
  return slotBarrier(spec.name, [&] {
    Call call = callOf(args, count, keywords);
    if (routine.shortcut) {
      OpRef op = tryShortcut(routine, call);
      return op ? resultsOf(routine, std::move(op)) : forward(routine.definition, call);
    }
    Arguments arguments;
    spec.functionParameters.bind(call, arguments);
    return resultsOf(routine, construct({spec, arguments, &Member::functionParameter, spec.name}));
  });
}

static PyObject *callAccessor(PyObject *callable, PyObject *const *args, size_t count,
                              PyObject *keywords) {
  const Routine &routine = payloadOf<Routine>(callable);
  const OpSpec &spec = *routine.spec;
  return slotBarrier(spec.name, [&]() -> nb::object {
    Py_ssize_t expected = routine.role == Role::Setter ? 2 : 1;
    if (PyVectorcall_NARGS(count) != expected || (keywords && PyTuple_GET_SIZE(keywords)))
      throwTypeError("an accessor takes {0} positional arguments and no others", expected);
    // A copy, because `__init__` can run again while an attribute builder does.
    OpRef op = viewOf(args[0]);
    if (routine.role == Role::Getter)
      return getMember(spec, *routine.member, op);
    if (routine.role == Role::Setter)
      setMember(spec, *routine.member, op, args[1]);
    else
      deleteMember(*routine.member, op);
    return nb::none();
  });
}

nb::object makeRoutine(Role role, const OpSpec &spec, const Member *member, nb::handle cls) {
  vectorcallfunc call = role == Role::Init       ? callInit
                        : role == Role::Function ? callFunction
                                                 : callAccessor;
  return instantiate(routineClass, Routine{call, role, &spec, member, nb::borrow(cls)});
}

static nb::object withShortcut(StringRef opName, nb::callable definition) {
  const OpSpec *spec = OpSpec::find(opName);
  if (!spec || !PyFunction_Check(definition.ptr()))
    throwValueError("needs a Python function and the name of a generated op");
  bool isInit = definition.attr("__name__").equal(nb::handle(initName));
  const Shortcut &shortcut = Shortcut::create(*spec, definition, /*skipped=*/isInit);
  nb::object result = makeRoutine(isInit ? Role::Init : Role::Function, *spec);
  payloadOf<Routine>(result).shortcut = &shortcut;
  payloadOf<Routine>(result).definition = std::move(definition);
  return result;
}

static nb::object nameOf(const Routine &routine) {
  if (routine.member)
    return toPython(accessorName(*routine.member));
  return nb::borrow(routine.role == Role::Init ? initName : routine.spec->functionName);
}

static nb::object qualifiedNameOf(const Routine &routine) {
  if (routine.definition)
    return routine.definition.attr("__qualname__");
  if (routine.role == Role::Function)
    return nameOf(routine);
  return nb::str("{}.{}").format(routine.spec->className, nameOf(routine));
}

/// All the keyword-only parameters of a generated builder default to None.
static nb::object keywordDefaultsOf(const Routine &routine) {
  if (routine.member)
    return nb::none();
  const OpSpec &spec = *routine.spec;
  const Parameters &own =
      routine.role == Role::Init ? spec.classParameters : spec.functionParameters;
  nb::dict defaults;
  for (nb::handle name : llvm::drop_begin(own.names, own.numPositional))
    defaults[name] = nb::none();
  return defaults;
}

static constexpr StringRef functionAttributes[] = {
    "__name__",        "__module__",   "__doc__",       "__signature__",
    "__annotations__", "__defaults__", "__kwdefaults__"};

// As descriptors, `__module__` and `__doc__` would hide those of the class Routine itself.
static PyObject *getAttribute(PyObject *self, PyObject *name) {
  return slotBarrier("", [&]() -> nb::object {
    const Routine &routine = payloadOf<Routine>(self);
    auto text = fromPython<StringRef>(name, "an attribute name", "a str");
    if (routine.attributes && nb::borrow<nb::dict>(routine.attributes).contains(nb::handle(name)))
      return routine.attributes[nb::handle(name)];
    if (routine.definition) {
      if (text == "__wrapped__")
        return routine.definition;
      if (llvm::is_contained(functionAttributes, text))
        return routine.definition.attr(name);
    }
    if (text == "__name__")
      return nameOf(routine);
    if (text == "__qualname__")
      return qualifiedNameOf(routine);
    if (text == "__module__" && routine.cls)
      return routine.cls.attr("__module__");
    if (text == "__doc__")
      return nb::borrow(routine.role == Role::Function ? routine.spec->doc : nb::none());
    if (text == "__signature__")
      return signatureOf(routine);
    if (text == "__annotations__")
      return annotationsOf(routine);
    if (text == "__defaults__")
      return nb::none();
    if (text == "__kwdefaults__")
      return keywordDefaultsOf(routine);
    return stealOrThrow(PyObject_GenericGetAttr(self, name));
  });
}

static PyObject *bindToInstance(PyObject *self, PyObject *instance, PyObject *) {
  return !instance || instance == Py_None ? Py_NewRef(self) : PyMethod_New(self, instance);
}

static PyObject *represent(PyObject *self) {
  return slotBarrier("", [&]() -> nb::object {
    return nb::str("<function {}>").format(qualifiedNameOf(payloadOf<Routine>(self)));
  });
}

static Routine &routineOf(nb::handle self) {
  if (Py_TYPE(self.ptr()) != routineClass)
    throwWrongType("self", "a Routine", self);
  return payloadOf<Routine>(self);
}

static void joinClass(nb::handle self, const nb::type_object &owner, nb::handle name) {
  Routine &routine = routineOf(self);
  auto *cls = reinterpret_cast<PyTypeObject *>(owner.ptr());
  if (routine.role != Role::Init || routine.cls || !name.is(initName) ||
      !PyType_IsSubtype(cls, classes.opView))
    return;
  routine.cls = owner;
  cls->tp_vectorcall = callClass;
}

void bindRoutine(nb::module_ &ods) {
  initName = PyUnicode_InternFromString("__init__");
  operationNameName = PyUnicode_InternFromString("OPERATION_NAME");
  Class cls = Class::create<Routine>(
      ods, "Routine",
      {.doc = "A constructor, function or accessor of a generated op class.",
       .slots = {slot(Py_tp_call, PyVectorcall_Call), slot(Py_tp_getattro, getAttribute),
                 slot(Py_tp_descr_get, bindToInstance), slot(Py_tp_repr, represent)}});
  cls.method("__set_name__", joinClass);
  cls.method("__reduce__", [](nb::handle self) { return qualifiedNameOf(routineOf(self)); });
  ods.def(
      "shortcut", [](const std::string &op)->Annotated<"collections.abc.Callable[[_F], _F]"> {
        return {nb::cpp_function(
            [op](nb::callable function) { return withShortcut(op, std::move(function)); })};
      },
      nb::arg("op"), "A decorator that gives the hand-written builder of `op` its native version.");
  routineClass = cls.pointer();
  routineClass->tp_vectorcall_offset = offsetof(Instance<vectorcallfunc>, payload);
  routineClass->tp_dictoffset = offsetof(Instance<Routine>, payload.attributes);
  routineClass->tp_weaklistoffset = offsetof(Instance<Routine>, payload.weakReferences);
  routineClass->tp_flags |=
      Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE;
}

} // namespace keel::ods
