// Plain CPython classes with nanobind methods.
//
// nanobind keeps every instance in a hash map, which costs more than all else that a short-lived
// handle does. An instance of a Class is only a PyObject header and a payload.

#pragma once

#include "python/DirectGetter.h"

#include "llvm/ADT/ArrayRef.h"

#include <array>
#include <cstring>

namespace keel {

/// A payload is valid when all its bytes are zero, which is how `cls.__new__(cls)` leaves it, and
/// reports its Python references with `int traverse(visitproc, void *) const`. If its class takes
/// weak references, it has them as `weakReferences`.
template <typename Payload>
struct Instance {
  PyObject header;
  Payload payload;
};

template <typename Payload>
Payload &payloadOf(nb::handle object) {
  return reinterpret_cast<Instance<Payload> *>(object.ptr())->payload;
}

/// Dead instances, kept for reuse: most handles die before the next few are made. A subclass
/// written in Python does not inherit these two slots.
template <typename Payload>
class FreeList {
public:
  static PyObject *allocate(PyTypeObject *cls, Py_ssize_t items) {
    if (size == 0)
      return PyType_GenericAlloc(cls, items);
    return reuse(cls, [](void *payload) { std::memset(payload, 0, sizeof(Payload)); });
  }

  static bool hasOneFor(PyTypeObject *cls) { return size != 0 && cls->tp_alloc == allocate; }

  /// `fill` makes the payload.
  static PyObject *reuse(PyTypeObject *cls, auto fill) {
    PyObject *object = objects[--size];
    fill(static_cast<void *>(&payloadOf<Payload>(object)));
    // PyObject_Init() takes two calls to do this.
    Py_INCREF(cls);
    Py_SET_TYPE(object, cls);
    object->ob_refcnt = 1;
    PyObject_GC_Track(object);
    return object;
  }

  static void free(void *object) {
    if (size < objects.size())
      objects[size++] = static_cast<PyObject *>(object);
    else
      PyObject_GC_Del(object);
  }

private:
  static inline std::array<PyObject *, 16> objects;
  static inline size_t size = 0;
};

/// Makes an instance of `cls`, or of a subclass, without running `__init__`. Like any allocation it
/// may run the garbage collector, and so any Python code.
template <typename Payload>
[[gnu::always_inline]] inline nb::object instantiate(PyTypeObject *cls, Payload payload) {
  auto fill = [&](void *place) { new (place) Payload(std::move(payload)); };
  if (LLVM_LIKELY(FreeList<Payload>::hasOneFor(cls)))
    return nb::steal(FreeList<Payload>::reuse(cls, fill));
  nb::object object = stealOrThrow(cls->tp_alloc(cls, 0));
  fill(static_cast<void *>(&payloadOf<Payload>(object)));
  return object;
}

/// The first class that was created with this payload.
template <typename Payload>
inline PyTypeObject *classOf = nullptr;

/// As a parameter, an instance of classOf<Payload>. Signatures show it as `Payload::pythonName`.
template <typename Payload>
struct Self {
  nb::handle object;

  Payload &operator*() const { return payloadOf<Payload>(object); }
  Payload *operator->() const { return &**this; }
};

template <typename Function>
PyType_Slot slot(int id, Function *function) {
  return {id, reinterpret_cast<void *>(function)};
}

struct ClassOptions {
  const char *doc = nullptr;
  PyTypeObject *base = nullptr;
  /// Whether Python code can instantiate it and its subclasses.
  bool open = false;
  /// Hand-written slots; each needs a slotBarrier. They take precedence over the default ones.
  llvm::ArrayRef<PyType_Slot> slots = {};
};

/// Creates a class and adds members to it. Functions and their annotations are nanobind's; `self`
/// is converted by the caster of the first parameter's type.
class Class {
public:
  explicit Class(PyTypeObject *type) : type(type) {}

  /// The class lives as long as the process. With a null `scope` no module lists it.
  template <typename Payload>
  static Class create(nb::handle scope, const char *name, const ClassOptions &options = {}) {
    Class created = create(
        scope, name, options, sizeof(Instance<Payload>),
        {slot(Py_tp_alloc, FreeList<Payload>::allocate), slot(Py_tp_free, FreeList<Payload>::free),
         slot(Py_tp_dealloc, deallocate<Payload>), slot(Py_tp_traverse, traverse<Payload>)});
    if (!classOf<Payload>)
      classOf<Payload> = created.pointer();
    return created;
  }

  PyTypeObject *pointer() const { return type; }
  nb::handle object() const { return reinterpret_cast<PyObject *>(type); }

  template <typename Function, typename... Extra>
  Class &method(const char *name, Function &&function, const Extra &...extra) {
    nb::cpp_function_def(std::forward<Function>(function), nb::scope(object()), nb::name(name),
                         nb::is_method(), extra...);
    return *this;
  }

  template <typename Function, typename... Extra>
  Class &staticMethod(const char *name, Function &&function, const Extra &...extra) {
    nb::cpp_function_def(std::forward<Function>(function), nb::scope(object()), nb::name(name),
                         extra...);
    return *this;
  }

  /// The first parameter, which needs an nb::arg like the others, receives the class.
  template <typename Function, typename... Extra>
  Class &classMethod(const char *name, Function &&function, const Extra &...extra) {
    nb::object bound = nb::cpp_function(std::forward<Function>(function), nb::name(name), extra...);
    return set(name, stealOrThrow(PyClassMethod_New(bound.ptr())));
  }

  /// The same, but an instance gets the method of that name from the base class.
  template <typename Function, typename... Extra>
  Class &classOnlyMethod(const char *name, Function &&function, const Extra &...extra) {
    return setClassOnlyMethod(
        name, nb::cpp_function(std::forward<Function>(function), nb::name(name), extra...));
  }

  template <typename Getter, typename... Extra>
  Class &property(const char *name, Getter getter, const Extra &...extra) {
    return setProperty(name, getter, nb::none(), extra...);
  }

  template <typename Getter, typename Setter, typename... Extra>
  Class &mutableProperty(const char *name, Getter getter, Setter &&setter, const Extra &...extra) {
    return setProperty(name, getter,
                       nb::cpp_function(std::forward<Setter>(setter), nb::is_method()), extra...);
  }

  /// A class attribute that `getter`, which has no parameters, computes on every read.
  template <typename Getter, typename... Extra>
  Class &staticProperty(const char *name, Getter &&getter, const Extra &...extra) {
    return setStaticProperty(name, nb::cpp_function(std::forward<Getter>(getter), extra...));
  }

  Class &set(const char *name, nb::handle value);

  /// Lets `cls[...]` give a types.GenericAlias.
  Class &makeGeneric();
  /// Makes isinstance() true for the class `name` of collections.abc.
  Class &registerAs(const char *name);
  /// Adds mixin methods of the class `name` of collections.abc.
  Class &borrowFrom(const char *name, llvm::ArrayRef<const char *> methods);

  template <typename Payload>
  static void deallocate(PyObject *self) {
    PyTypeObject *cls = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    if constexpr (requires { &Payload::weakReferences; })
      if (payloadOf<Payload>(self).weakReferences)
        PyObject_ClearWeakRefs(self);
    payloadOf<Payload>(self).~Payload();
    constexpr freefunc usual = FreeList<Payload>::free;
    cls->tp_free == usual ? usual(self) : cls->tp_free(self);
    Py_DECREF(cls);
  }

  template <typename Payload>
  static int traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    return payloadOf<Payload>(self).traverse(visit, arg);
  }

private:
  static Class create(nb::handle scope, const char *name, const ClassOptions &options, size_t size,
                      llvm::ArrayRef<PyType_Slot> memorySlots);

  template <typename Getter, typename... Extra>
  Class &setProperty(const char *name, Getter getter, nb::handle setter, const Extra &...extra) {
    const DirectGetter *direct = DirectGetter::of(getter);
    nb::object function =
        nb::cpp_function(std::move(getter), nb::is_method(), nb::is_getter(), extra...);
    return set(name, makeProperty(object(), name, direct, function, setter));
  }

  Class &setClassOnlyMethod(const char *name, nb::handle function);
  Class &setStaticProperty(const char *name, nb::handle getter);

  PyTypeObject *type;
};

/// Has `cleanUp` run as the interpreter starts to exit. A registry drops the user's functions and
/// classes then, since their globals may hold contexts.
void atInterpreterExit(void (*cleanUp)());

/// The tp_richcompare result for two objects that have no order.
inline PyObject *equalityResult(bool equal, int operation) {
  if (operation != Py_EQ && operation != Py_NE)
    Py_RETURN_NOTIMPLEMENTED;
  return Py_NewRef(equal == (operation == Py_EQ) ? Py_True : Py_False);
}

inline Py_hash_t hashAddress(const void *address) {
  return static_cast<Py_hash_t>(reinterpret_cast<uintptr_t>(address) >> 3);
}

} // namespace keel

namespace nanobind::detail {

template <typename Payload>
struct type_caster<keel::Self<Payload>> {
  static constexpr auto name() {
    if constexpr (requires { Payload::pythonName; })
      return Payload::pythonName;
    else
      return const_name("object");
  }
  NB_TYPE_CASTER(keel::Self<Payload>, name())

  bool from_python(handle source, uint32_t, cleanup_list *) noexcept {
    value.object = source;
    return PyObject_TypeCheck(source.ptr(), keel::classOf<Payload>);
  }
};

} // namespace nanobind::detail
