#include "ods/Adaptors.h"

#include "ir/Handles.h"
#include "ods/Accessors.h"

using namespace nanobind::literals;

namespace keel::ods {
namespace {

struct Adaptor {
  nb::object list;
  /// What has the attributes.
  OpRef op;

  nb::list operands() const {
    if (!list)
      throwRuntimeError("the adaptor was never initialized");
    return nb::borrow<nb::list>(list);
  }
  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(list.ptr());
    return op.traverse(visit, arg);
  }
};

/// One property of an adaptor class. Like its spec, it lives as long as the process.
struct Accessor {
  const OpSpec &spec;
  const Member &member;
  std::string name;
  PyGetSetDef definition = {};

  nb::object read(const Adaptor &adaptor) const {
    nb::list operands = adaptor.operands();
    if (member.kind != Kind::Operand)
      return getMember(spec, member, OpRef(adaptor.op));
    std::optional<Span> span = spec.locate(member, adaptor.op.get(), operands.size());
    if (!span)
      throwIndexError("the {0} operands do not divide into the groups of {1}, so there is no {2}",
                      operands.size(), spec.name, name);
    if (readsAsList(member, spec.operands))
      return stealOrThrow(PyList_GetSlice(operands.ptr(), span->start, span->start + span->size));
    return span->size ? nb::borrow(PyList_GET_ITEM(operands.ptr(), span->start)) : nb::none();
  }

  static PyObject *get(PyObject *self, void *closure) {
    const auto &accessor = *static_cast<const Accessor *>(closure);
    return slotBarrier(accessor.name, [&] { return accessor.read(payloadOf<Adaptor>(self)); });
  }
};

nb::object makeAdaptorClass(const OpSpec &spec, nb::handle moduleName) {
  // A class that `type` makes would have a dict, and slower memory management.
  nb::object name = spec.className + nb::str("Adaptor");
  Class cls =
      Class::create<Adaptor>({}, nb::str(name).c_str(), {.base = classOf<Adaptor>, .open = true});
  cls.set("__module__", moduleName).set("OPERATION_NAME", spec.nameObject);
  for (const Member &member : spec.members) {
    if (accessorName(member).empty() || (member.kind != Kind::Operand && !isWritable(member)))
      continue;
    auto *accessor = new Accessor{spec, member, accessorName(member).str()};
    accessor->definition = {accessor->name.c_str(), Accessor::get, nullptr, nullptr, accessor};
    cls.set(accessor->name.c_str(),
            stealOrThrow(PyDescr_NewGetSet(cls.pointer(), &accessor->definition)));
  }
  return nb::borrow(cls.object());
}

struct LazyClass {
  const OpSpec *spec;
  nb::object moduleName, cls = {};

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(moduleName.ptr());
    Py_VISIT(cls.ptr());
    return 0;
  }

  nb::object resolve() {
    // Making it runs Python code, which may get here too.
    if (!cls)
      if (nb::object made = makeAdaptorClass(*spec, moduleName); !cls)
        cls = std::move(made);
    return cls;
  }

  static PyObject *get(PyObject *self, PyObject *, PyObject *) {
    return slotBarrier("Adaptor", [&] { return payloadOf<LazyClass>(self).resolve(); });
  }
};

void checkAdaptorClass(nb::handle cls) {
  auto *type = reinterpret_cast<PyTypeObject *>(cls.ptr());
  if (!cls.is_type() || !PyType_IsSubtype(type, classOf<Adaptor>))
    throwTypeError("an adaptor must be a subclass of OpAdaptor, not {0}", nb::repr(cls).c_str());
}

PyTypeObject *attributeMapClass = nullptr;

void initialize(Self<Adaptor> self, nb::handle values, const OpRef &op) {
  nb::list operands;
  for (nb::handle item : itemsOf(values, "operands"))
    operands.append(asValue(item) ? nb::borrow(item) : wrap(toValue(item, "an operand")));
  op.get();
  Adaptor before = std::exchange(*self, Adaptor{std::move(operands), op});
}

Annotated<"collections.abc.Callable[[_F], _F]"> registerAdaptor(nb::type_object opClass,
                                                                bool replace) {
  if (!PyType_IsSubtype(reinterpret_cast<PyTypeObject *>(opClass.ptr()), classes.opView) ||
      !nb::hasattr(opClass, "OPERATION_NAME"))
    throwTypeError("op_class must be the class of one kind of op, not {0}",
                   nb::repr(opClass).c_str());
  return {nb::cpp_function([opClass = std::move(opClass), replace](nb::type_object cls) {
    checkAdaptorClass(cls);
    if (!replace && nb::hasattr(opClass, "Adaptor"))
      throwRuntimeError("Operation adaptor of '{0}' is already registered",
                        nb::str(opClass.attr("OPERATION_NAME")).c_str());
    opClass.attr("Adaptor") = cls;
    return cls;
  })};
}

} // namespace

nb::object lazyAdaptorClass(const OpSpec &spec, nb::handle moduleName) {
  return instantiate(classOf<LazyClass>, LazyClass{&spec, nb::borrow(moduleName)});
}

nb::object makeAdaptor(nb::handle op, nb::list operands) {
  static PyObject *key = PyUnicode_InternFromString("Adaptor");
  PyObject *member = _PyType_Lookup(Py_TYPE(op.ptr()), key);
  nb::handle cls = member ? member : reinterpret_cast<PyObject *>(classOf<Adaptor>);
  if (member && Py_IS_TYPE(member, classOf<LazyClass>))
    cls = payloadOf<LazyClass>(member).resolve();
  else if (member)
    // The user's own may have a constructor.
    return nb::borrow(cls)(operands, op);
  return instantiate(reinterpret_cast<PyTypeObject *>(cls.ptr()),
                     Adaptor{std::move(operands), payloadOf<OpRef>(op)});
}

void bindAdaptors(nb::module_ &root, nb::module_ &ir) {
  using Operands = Annotated<"collections.abc.Iterable[mlir.ir.Value]">;
  using Attributes = Annotated<"mlir.ir.OpAttributeMap | mlir.ir._OperationBase">;
  attributeMapClass = reinterpret_cast<PyTypeObject *>(nb::object(ir.attr("OpAttributeMap")).ptr());
  Class::create<LazyClass>({}, "lazy_adaptor", {.slots = {slot(Py_tp_descr_get, LazyClass::get)}})
      .method("__reduce__", [](nb::handle) { throwTypeError("cannot pickle a descriptor"); });
  Class::create<Adaptor>(ir, "OpAdaptor",
                         {.doc = "The attributes of an op, with other operands.", .open = true})
      .method(
          "__init__",
          [](Self<Adaptor> self, const Operands &operands, const Attributes &attributes) {
            // An attribute map holds nothing but its op.
            const auto *op = payloadIf<OpRef>(attributes.object, attributeMapClass);
            initialize(self, operands.object,
                       op ? *op
                          : fromPython<OpRef>(attributes.object, "attributes",
                                              "an OpAttributeMap or an op"));
          },
          "operands"_a, "attributes"_a)
      .method(
          "__init__",
          [](Self<Adaptor> self, const Operands &operands, const OpRef &op) {
            initialize(self, operands.object, op);
          },
          "operands"_a, "opview"_a)
      .property(
          "operands",
          [](Self<Adaptor> self) { return Annotated<"list[mlir.ir.Value]">{self->operands()}; })
      .property("attributes", [](Self<Adaptor> self) {
        return Annotated<"mlir.ir.OpAttributeMap">{wrap(AsOperation{self->op}).attr("attributes")};
      });
  root.def("register_op_adaptor", registerAdaptor, "op_class"_a, nb::kw_only(), "replace"_a = false,
           "A decorator that makes this subclass of OpAdaptor the `Adaptor` of `op_class`.");
}

} // namespace keel::ods
