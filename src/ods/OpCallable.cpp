#include "ods/OpCallable.h"

#include "ods/Accessors.h"
#include "ods/Conversion.h"

#include <nanobind/stl/string.h>

using llvm::StringRef;

namespace keel::ods {

static PyTypeObject *callableClass;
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

static nb::object forward(nb::handle object, const Call &call) {
  return stealOrThrow(
      PyObject_Vectorcall(object.ptr(), call.arguments, call.numPositional, call.keywords));
}

static OpRef tryShortcut(const OpCallable &callable, const Call &call) {
  Arguments arguments;
  callable.shortcut->parameters.bind(call, arguments);
  return callable.shortcut->build(*callable.spec, arguments);
}

static void initializeByHand(const OpCallable &callable, nb::handle self, const Call &call) {
  // In a subclass, the definition's `super()` may lead anywhere.
  if (OpRef op = self.type().is(callable.cls) ? tryShortcut(callable, call) : OpRef())
    payloadOf<OpRef>(self) = std::move(op);
  else
    forward(stealOrThrow(PyMethod_New(callable.definition.ptr(), self.ptr())), call);
}

static void initialize(const OpCallable &callable, nb::handle self, const Call &call) {
  if (callable.shortcut)
    return initializeByHand(callable, self, call);
  const OpSpec &spec = *callable.spec;
  Arguments arguments;
  spec.classParameters.bind(call, arguments);
  nb::object name = nb::borrow(spec.nameObject);
  if (!self.type().is(callable.cls))
    name = self.type().attr(operationNameName);
  StringRef opName =
      name.is(spec.nameObject) ? spec.name : fromPython<StringRef>(name, "OPERATION_NAME", "a str");
  payloadOf<OpRef>(self) = construct({spec, arguments, &Member::classParameter, opName});
}

static PyObject *callInit(PyObject *object, PyObject *const *args, size_t count,
                          PyObject *keywords) {
  const OpCallable &callable = payloadOf<OpCallable>(object);
  return slotBarrier(callable.spec->name, [&] {
    size_t numPositional = PyVectorcall_NARGS(count);
    if (numPositional == 0)
      throwTypeError("missing required positional argument 'self'");
    viewOf(args[0]);
    initialize(callable, args[0], {args + 1, numPositional - 1, keywords});
    return nb::none();
  });
}

/// Calls a class whose `__init__` is an OpCallable, without the tuple and dict of `type.__call__`.
static PyObject *callClass(PyObject *object, PyObject *const *args, size_t count,
                           PyObject *keywords) {
  auto *cls = reinterpret_cast<PyTypeObject *>(object);
  nb::object init = nb::borrow(_PyType_Lookup(cls, initName));
  if (LLVM_UNLIKELY(!init || Py_TYPE(init.ptr()) != callableClass ||
                    payloadOf<OpCallable>(init).role != Role::Init ||
                    cls->tp_new != classes.opView->tp_new)) {
    // The class has been patched.
    cls->tp_vectorcall = nullptr;
    return PyObject_Vectorcall(object, args, count, keywords);
  }
  const OpCallable &callable = payloadOf<OpCallable>(init);
  return slotBarrier(callable.spec->name, [&] {
    nb::object self = wrapAs(cls, OpRef());
    initialize(callable, self, callOf(args, count, keywords));
    return self;
  });
}

static nb::object resultsOf(const OpCallable &callable, OpRef op) {
  unsigned count = op->getNumResults();
  if (count != 0)
    return count == 1 ? wrap(ValueRef::result(op, 0)) : resultList(op);
  return callable.cls ? wrapAs(reinterpret_cast<PyTypeObject *>(callable.cls.ptr()), std::move(op))
                      : wrap(std::move(op));
}

static PyObject *callFunction(PyObject *object, PyObject *const *args, size_t count,
                              PyObject *keywords) {
  const OpCallable &callable = payloadOf<OpCallable>(object);
  const OpSpec &spec = *callable.spec;
  return slotBarrier(spec.name, [&] {
    Call call = callOf(args, count, keywords);
    if (callable.shortcut) {
      OpRef op = tryShortcut(callable, call);
      return op ? resultsOf(callable, std::move(op)) : forward(callable.definition, call);
    }
    Arguments arguments;
    spec.functionParameters.bind(call, arguments);
    return resultsOf(callable, construct({spec, arguments, &Member::functionParameter, spec.name}));
  });
}

static PyObject *callAccessor(PyObject *object, PyObject *const *args, size_t count,
                              PyObject *keywords) {
  const OpCallable &callable = payloadOf<OpCallable>(object);
  const OpSpec &spec = *callable.spec;
  return slotBarrier(spec.name, [&]() -> nb::object {
    Py_ssize_t expected = callable.role == Role::Setter ? 2 : 1;
    if (PyVectorcall_NARGS(count) != expected || (keywords && PyTuple_GET_SIZE(keywords)))
      throwTypeError("an accessor takes {0} positional arguments and no others", expected);
    // A copy, because `__init__` can run again while an attribute builder does.
    OpRef op = viewOf(args[0]);
    if (callable.role == Role::Getter)
      return getMember(spec, *callable.member, op);
    if (callable.role == Role::Setter)
      setMember(spec, *callable.member, op, args[1]);
    else
      deleteMember(*callable.member, op);
    return nb::none();
  });
}

nb::object makeOpCallable(Role role, const OpSpec &spec, const Member *member, nb::handle cls) {
  vectorcallfunc call = role == Role::Init       ? callInit
                        : role == Role::Function ? callFunction
                                                 : callAccessor;
  return instantiate(callableClass, OpCallable{call, role, &spec, member, nb::borrow(cls)});
}

static nb::object withShortcut(StringRef opName, nb::callable definition) {
  const OpSpec *spec = OpSpec::find(opName);
  if (!spec || !PyFunction_Check(definition.ptr()))
    throwValueError("needs a Python function and the name of a generated op");
  bool isInit = definition.attr("__name__").equal(nb::handle(initName));
  const Shortcut &shortcut = Shortcut::create(*spec, definition, /*skipped=*/isInit);
  nb::object result = makeOpCallable(isInit ? Role::Init : Role::Function, *spec);
  payloadOf<OpCallable>(result).shortcut = &shortcut;
  payloadOf<OpCallable>(result).definition = std::move(definition);
  return result;
}

static nb::object nameOf(const OpCallable &callable) {
  if (callable.member)
    return toPython(accessorName(*callable.member));
  return nb::borrow(callable.role == Role::Init ? initName : callable.spec->functionName);
}

static nb::object qualifiedNameOf(const OpCallable &callable) {
  if (callable.definition)
    return callable.definition.attr("__qualname__");
  if (callable.role == Role::Function)
    return nameOf(callable);
  return nb::str("{}.{}").format(callable.spec->className, nameOf(callable));
}

/// All the keyword-only parameters of a generated builder default to None.
static nb::object keywordDefaultsOf(const OpCallable &callable) {
  if (callable.member)
    return nb::none();
  const OpSpec &spec = *callable.spec;
  const Parameters &own =
      callable.role == Role::Init ? spec.classParameters : spec.functionParameters;
  nb::dict defaults;
  for (nb::handle name : llvm::drop_begin(own.names, own.numPositional))
    defaults[name] = nb::none();
  return defaults;
}

static constexpr StringRef functionAttributes[] = {
    "__name__",        "__module__",   "__doc__",       "__signature__",
    "__annotations__", "__defaults__", "__kwdefaults__"};

// As descriptors, `__module__` and `__doc__` would hide those of the class OpCallable itself.
static PyObject *getAttribute(PyObject *self, PyObject *name) {
  return slotBarrier("", [&]() -> nb::object {
    const OpCallable &callable = payloadOf<OpCallable>(self);
    auto text = fromPython<StringRef>(name, "an attribute name", "a str");
    if (callable.attributes && nb::borrow<nb::dict>(callable.attributes).contains(nb::handle(name)))
      return callable.attributes[nb::handle(name)];
    if (callable.definition) {
      if (text == "__wrapped__")
        return callable.definition;
      if (llvm::is_contained(functionAttributes, text))
        return callable.definition.attr(name);
    }
    if (text == "__name__")
      return nameOf(callable);
    if (text == "__qualname__")
      return qualifiedNameOf(callable);
    if (text == "__module__" && callable.cls)
      return callable.cls.attr("__module__");
    if (text == "__doc__")
      return nb::borrow(callable.role == Role::Function ? callable.spec->doc : nb::none());
    if (text == "__signature__")
      return signatureOf(callable);
    if (text == "__annotations__")
      return annotationsOf(callable);
    if (text == "__defaults__")
      return nb::none();
    if (text == "__kwdefaults__")
      return keywordDefaultsOf(callable);
    return stealOrThrow(PyObject_GenericGetAttr(self, name));
  });
}

static PyObject *bindToInstance(PyObject *self, PyObject *instance, PyObject *) {
  return !instance || instance == Py_None ? Py_NewRef(self) : PyMethod_New(self, instance);
}

static PyObject *represent(PyObject *self) {
  return slotBarrier("", [&]() -> nb::object {
    return nb::str("<function {}>").format(qualifiedNameOf(payloadOf<OpCallable>(self)));
  });
}

static OpCallable &callableOf(nb::handle self) {
  if (Py_TYPE(self.ptr()) != callableClass)
    throwWrongType("self", "an OpCallable", self);
  return payloadOf<OpCallable>(self);
}

static void joinClass(nb::handle self, const nb::type_object &owner, nb::handle name) {
  OpCallable &callable = callableOf(self);
  auto *cls = reinterpret_cast<PyTypeObject *>(owner.ptr());
  if (callable.role != Role::Init || callable.cls || !name.is(initName) ||
      !PyType_IsSubtype(cls, classes.opView))
    return;
  callable.cls = owner;
  cls->tp_vectorcall = callClass;
}

void bindOpCallable(nb::module_ &ods) {
  initName = PyUnicode_InternFromString("__init__");
  operationNameName = PyUnicode_InternFromString("OPERATION_NAME");
  Class cls = Class::create<OpCallable>(
      ods, "OpCallable",
      {.doc = "A constructor, function or accessor of a generated op class.",
       .slots = {slot(Py_tp_call, PyVectorcall_Call), slot(Py_tp_getattro, getAttribute),
                 slot(Py_tp_descr_get, bindToInstance), slot(Py_tp_repr, represent)}});
  cls.method("__set_name__", joinClass);
  cls.method("__reduce__", [](nb::handle self) { return qualifiedNameOf(callableOf(self)); });
  ods.def(
      "shortcut", [](const std::string &op)->Annotated<"collections.abc.Callable[[_F], _F]"> {
        return {nb::cpp_function(
            [op](nb::callable function) { return withShortcut(op, std::move(function)); })};
      },
      nb::arg("op"), "A decorator that gives the hand-written builder of `op` its native version.");
  callableClass = cls.pointer();
  callableClass->tp_vectorcall_offset = offsetof(Instance<vectorcallfunc>, payload);
  callableClass->tp_dictoffset = offsetof(Instance<OpCallable>, payload.attributes);
  callableClass->tp_weaklistoffset = offsetof(Instance<OpCallable>, payload.weakReferences);
  callableClass->tp_flags |=
      Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE;
}

} // namespace keel::ods
