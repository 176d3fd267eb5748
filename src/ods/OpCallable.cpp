#include "ods/OpCallable.h"

#include "ods/Accessors.h"
#include "ods/Conversion.h"

using llvm::StringRef;

namespace keel::ods {

static PyTypeObject *callableClass;
static PyObject *initName;
static PyObject *operationNameName;

static const OpRef &viewOf(PyObject *self) {
  if (!isSurelyOpView(self) && !PyObject_TypeCheck(self, classes.opView))
    throwBadArgument("self", "an OpView", self);
  return payloadOf<OpRef>(self);
}

static Call callOf(PyObject *const *args, size_t count, PyObject *keywords) {
  return {args, static_cast<size_t>(PyVectorcall_NARGS(count)), keywords};
}

static CustomBuild customBuildOf(const OpCallable &callable) {
  return callable.custom ? callable.custom->build : nullptr;
}

[[gnu::flatten]] static void initialize(const OpCallable &callable, nb::handle self,
                                        const Call &call) {
  const OpSpec &spec = *callable.spec;
  Arguments arguments;
  callable.parameters().bind(call, arguments);
  llvm::SmallVector<nb::object, 0> defaults;
  if (LLVM_UNLIKELY(callable.factories))
    for (auto [index, argument] : llvm::enumerate(llvm::drop_end(arguments, 2)))
      if (nb::object factory = callable.factories[index]; argument.is_none() && !factory.is_none())
        argument = defaults.emplace_back(factory());
  nb::object name = nb::borrow(spec.nameObject);
  if (!self.type().is(callable.cls))
    name = self.type().attr(operationNameName);
  StringRef opName =
      name.is(spec.nameObject) ? spec.name : fromPython<StringRef>(name, "OPERATION_NAME", "a str");
  payloadOf<OpRef>(self) =
      construct({spec, arguments, &Member::classParameter, opName, customBuildOf(callable)});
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

[[gnu::flatten]] static nb::object resultsOf(const OpCallable &callable, OpRef op) {
  unsigned count = op->getNumResults();
  if (count != 0)
    return count == 1 ? wrap(ValueRef::result(op, 0)) : resultList(op);
  return callable.cls ? wrapAs(reinterpret_cast<PyTypeObject *>(callable.cls.ptr()), std::move(op))
                      : wrap(std::move(op));
}

/// Whether a program has replaced the `__init__` of the function's class.
static bool isClassPatched(OpCallable &function) {
  auto *cls = reinterpret_cast<PyTypeObject *>(function.cls.ptr());
  if (LLVM_LIKELY(!cls || cls->tp_version_tag == function.unpatchedVersion))
    return false;
  PyObject *init = _PyType_Lookup(cls, initName);
  if (!init || Py_TYPE(init) != callableClass || payloadOf<OpCallable>(init).spec != function.spec)
    return true;
  // A class that has just changed has version 0.
  if (cls->tp_version_tag)
    function.unpatchedVersion = cls->tp_version_tag;
  return false;
}

static OpRef constructThroughClass(const OpCallable &function, const Arguments &arguments) {
  const Parameters &parameters =
      function.custom ? function.custom->parameters : function.spec->classParameters;
  nb::list positional;
  nb::dict keywords;
  for (auto [name, value] : llvm::zip_equal(parameters.names, arguments)) {
    if (function.custom && positional.size() < parameters.numPositional)
      positional.append(value);
    else
      keywords[nb::handle(name)] = value;
  }
  nb::object view = function.cls(*positional, **keywords);
  return viewOf(view.ptr());
}

static PyObject *callFunction(PyObject *object, PyObject *const *args, size_t count,
                              PyObject *keywords) {
  OpCallable &callable = payloadOf<OpCallable>(object);
  const OpSpec &spec = *callable.spec;
  return slotBarrier(spec.name, [&] {
    Arguments arguments;
    callable.parameters().bind(callOf(args, count, keywords), arguments);
    if (LLVM_UNLIKELY(isClassPatched(callable)))
      return resultsOf(callable, constructThroughClass(callable, arguments));
    return resultsOf(callable, construct({spec, arguments, &Member::functionParameter, spec.name,
                                          customBuildOf(callable)}));
  });
}

template <Role role>
static PyObject *callAccessor(PyObject *object, PyObject *const *args, size_t count,
                              PyObject *keywords) {
  const OpCallable &callable = payloadOf<OpCallable>(object);
  const OpSpec &spec = *callable.spec;
  return slotBarrier(spec.name, [&]() -> nb::object {
    constexpr Py_ssize_t expected = role == Role::Setter ? 2 : 1;
    if (PyVectorcall_NARGS(count) != expected || (keywords && PyTuple_GET_SIZE(keywords)))
      throwTypeError("an accessor takes {0} positional arguments and no others", expected);
    if (role == Role::Getter)
      return getMember(spec, *callable.member, viewOf(args[0]));
    // A copy, because `__init__` can run again while an attribute builder does.
    OpRef op = viewOf(args[0]);
    if (role == Role::Setter)
      setMember(spec, *callable.member, op, args[1]);
    else
      deleteMember(*callable.member, op);
    return nb::none();
  });
}

nb::object makeOpCallable(Role role, const OpSpec &spec, const Member *member, nb::handle cls) {
  // In the order of Role.
  constexpr vectorcallfunc calls[] = {callInit, callFunction, callAccessor<Role::Getter>,
                                      callAccessor<Role::Setter>, callAccessor<Role::Deleter>};
  return instantiate(callableClass, OpCallable{calls[llvm::to_underlying(role)], role, &spec,
                                               member, nb::borrow(cls)});
}

static nb::object declareCustomBuilder(StringRef op, unsigned numPositional, CustomBuild build,
                                       nb::callable declaration) {
  const OpSpec *spec = OpSpec::find(op);
  if (!spec || !PyFunction_Check(declaration.ptr()))
    throwValueError("needs a Python function, after the class of {0} has been generated", op);
  bool isInit = declaration.attr("__name__").equal(nb::handle(initName));
  nb::object code = declaration.attr("__code__"), defaults = declaration.attr("__defaults__");
  size_t numDefaults = defaults.is_none() ? 0 : nb::len(defaults);
  if (!code.attr("co_argcount").equal(nb::int_(isInit + numPositional)) ||
      !code.attr("co_kwonlyargcount").equal(nb::int_(2)) || numDefaults > numPositional)
    throwValueError("the builder of {0} takes {1} parameters, loc and ip", op, numPositional);

  auto custom = std::make_unique<CustomBuilder>(build);
  custom->parameters.numPositional = numPositional;
  custom->parameters.numRequired = numPositional - numDefaults;
  nb::object names = code.attr("co_varnames");
  for (unsigned i = 0; i < numPositional + 2; ++i)
    custom->parameters.names.push_back(nb::object(names[isInit + i]).release().ptr());

  nb::object cls =
      isInit ? nb::object() : nb::object(declaration.attr("__globals__")[spec->className]);
  if (cls && !(cls.is_type() &&
               PyType_IsSubtype(reinterpret_cast<PyTypeObject *>(cls.ptr()), classes.opView)))
    throwValueError("the function's module must have the class of {0}", op);
  nb::object result = makeOpCallable(isInit ? Role::Init : Role::Function, *spec, nullptr, cls);
  payloadOf<OpCallable>(result).custom = custom.release();
  payloadOf<OpCallable>(result).declaration = std::move(declaration);
  return result;
}

void defineCustomBuilder(nb::module_ &scope, const char *name, StringRef op, unsigned numPositional,
                         CustomBuild build) {
  auto decorate = [=](nb::callable declaration) {
    return declareCustomBuilder(op, numPositional, build, std::move(declaration));
  };
  std::string signature = llvm::formatv("def {0}(declaration: _F) -> _F", name);
  scope.def(name, decorate, nb::arg("declaration"), nb::sig(signature.c_str()));
}

static nb::object nameOf(const OpCallable &callable) {
  if (callable.member)
    return toPython(accessorName(*callable.member));
  return nb::borrow(callable.role == Role::Init ? initName : callable.spec->functionName);
}

static nb::object qualifiedNameOf(const OpCallable &callable) {
  if (callable.declaration)
    return callable.declaration.attr("__qualname__");
  if (callable.role == Role::Function)
    return nameOf(callable);
  return nb::str("{}.{}").format(callable.spec->className, nameOf(callable));
}

/// All the keyword-only parameters of a generated builder default to None.
static nb::object keywordDefaultsOf(const OpCallable &callable) {
  if (callable.member)
    return nb::none();
  const Parameters &own = callable.parameters();
  nb::dict defaults;
  for (nb::handle name : llvm::drop_begin(own.names, std::max(own.numPositional, own.numRequired)))
    defaults[name] = nb::none();
  return defaults;
}

static constexpr StringRef functionAttributes[] = {
    "__name__",        "__module__",   "__doc__",       "__globals__",
    "__annotations__", "__defaults__", "__kwdefaults__"};

// As descriptors, `__module__` and `__doc__` would hide those of the class OpCallable itself.
static PyObject *getAttribute(PyObject *self, PyObject *name) {
  return slotBarrier("", [&]() -> nb::object {
    const OpCallable &callable = payloadOf<OpCallable>(self);
    auto text = fromPython<StringRef>(name, "an attribute name", "a str");
    if (callable.attributes && nb::borrow<nb::dict>(callable.attributes).contains(nb::handle(name)))
      return callable.attributes[nb::handle(name)];
    if (callable.declaration) {
      if (text == "__signature__")
        return nb::module_::import_("inspect").attr("signature")(callable.declaration);
      // With `__globals__`, typing.get_type_hints() can read annotations that are text.
      if (llvm::is_contained(functionAttributes, text))
        return callable.declaration.attr(name);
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
  callableClass = cls.pointer();
  callableClass->tp_vectorcall_offset = offsetof(Instance<vectorcallfunc>, payload);
  callableClass->tp_dictoffset = offsetof(Instance<OpCallable>, payload.attributes);
  callableClass->tp_weaklistoffset = offsetof(Instance<OpCallable>, payload.weakReferences);
  callableClass->tp_flags |=
      Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE;
}

} // namespace keel::ods
