// `op.attributes`.

#include "ir/Bindings.h"
#include "ir/NamedAttribute.h"
#include "ir/OpAttributes.h"
#include "python/RawProperty.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;

namespace keel {
namespace {

struct AttributeMap {
  OpRef op;

  int traverse(visitproc visit, void *arg) const { return op.traverse(visit, arg); }
};

const OpRef &opOf(nb::handle map) { return payloadOf<AttributeMap>(map).op; }

StringRef keyOf(nb::handle key) { return fromPython<StringRef>(key, "the key", "a str"); }

Error missing(const OpRef &op, StringRef name) {
  return {PyExc_KeyError,
          (op->getName().getStringRef() + " has no attribute '" + name + "'").str()};
}

Py_ssize_t length(PyObject *self) {
  return slotBarrier("len(attributes)",
                     [&]() -> Py_ssize_t { return opOf(self)->getAttrs().size(); });
}

PyObject *subscript(PyObject *self, PyObject *key) {
  return slotBarrier("attributes[]", [&] {
    const OpRef &op = opOf(self);
    if (PyLong_Check(key)) {
      Py_ssize_t index = PyNumber_AsSsize_t(key, nullptr);
      ArrayRef<NamedAttribute> all = op->getAttrs();
      NamedAttribute found = all[checkIndex(index, all.size())];
      return wrapNamed(found.getName(), found.getValue()).object;
    }
    StringRef name = keyOf(key);
    Attribute found = op->getAttr(name);
    if (found)
      return wrap(found);
    // Programs test for an attribute by catching this, so it takes no C++ exception.
    missing(op, name).restore("attributes[]");
    return nb::object();
  });
}

int assign(PyObject *self, PyObject *key, PyObject *value) {
  return slotBarrier("attributes[]", [&] {
    StringRef name = keyOf(key);
    if (value)
      setAttribute(opOf(self), name, fromPython<Attribute>(value, "the value", "an Attribute"));
    else if (!removeAttribute(opOf(self), name))
      throw missing(opOf(self), name);
    return 0;
  });
}

int contains(PyObject *self, PyObject *key) {
  return slotBarrier("in attributes", [&]() -> int {
    return PyUnicode_Check(key) && opOf(self)->getAttr(keyOf(key));
  });
}

/// The dictionary that this reads belongs to the context, so later edits cannot disturb it.
template <typename Project>
auto collect(Self<AttributeMap> self, Project project) {
  return llvm::map_to_vector(self->op->getAttrs(), project);
}

auto keys(Self<AttributeMap> self) {
  return collect(self, [](NamedAttribute entry) { return entry.getName().getValue(); });
}

PyObject *iterate(PyObject *self) {
  return slotBarrier("iter(attributes)", [&] { return nb::iter(toPython(keys({self}))); });
}

nb::object attributesOf(const OpRef &op) {
  op.get();
  return instantiate(classOf<AttributeMap>, AttributeMap{op});
}

} // namespace

void bindAttributeMap(nb::module_ &ir) {
  Class::create<AttributeMap>(
      ir, "OpAttributeMap",
      {.doc = "An op's attributes by name. An integer index gives a NamedAttribute.",
       .slots = {slot(Py_mp_length, length), slot(Py_mp_subscript, subscript),
                 slot(Py_mp_ass_subscript, assign), slot(Py_sq_contains, contains),
                 slot(Py_tp_iter, iterate)}})
      .method(
          "get",
          [](Self<AttributeMap> self, StringRef name, const nb::object &fallback)
              ->Annotated<"typing.Any"> {
                Attribute found = self->op->getAttr(name);
                return {found ? wrap(found) : fallback};
              },
          nb::arg("key"), nb::arg("default") = nb::none())
      .method("__reversed__",
              [](Self<AttributeMap> self) {
                nb::list entries;
                for (NamedAttribute entry : llvm::reverse(self->op->getAttrs()))
                  entries.append(wrapNamed(entry.getName(), entry.getValue()).object);
                return nb::iter(entries);
              })
      .method("keys", keys)
      .method("values",
              [](Self<AttributeMap> self) {
                return collect(self, [](NamedAttribute entry) { return entry.getValue(); });
              })
      .method("items",
              [](Self<AttributeMap> self) {
                return collect(self, [](NamedAttribute entry) {
                  return std::pair(entry.getName().getValue(), entry.getValue());
                });
              })
      // `pop` looks for its marker of "no default" on the class.
      .borrowFrom("MutableMapping",
                  {"update", "setdefault", "pop", "_MutableMapping__marker", "popitem", "clear"})
      .registerAs("MutableMapping");

  Class operation(classes.operationBase);
  addRawProperty<OpRef, attributesOf>(operation, "Operation.attributes");
}

} // namespace keel
