#include "python/TaskLocal.h"

#include "python/Class.h"

namespace keel {
namespace {

/// Python does not export their types.
bool isTreeNode(PyObject *object) {
  const char *name = Py_TYPE(object)->tp_name;
  return name[0] == 'h' && name[1] == 'a' && name[2] == 'm' && name[3] == 't';
}

/// Whether `target` is found below `node` in the tree of a context's variables, with a single
/// reference to it and to each node on the way. A copy of the context shares one of those.
bool holdsAlone(PyObject *node, PyObject *target) {
  auto visit = [](PyObject *child, void *wanted) -> int {
    if (Py_REFCNT(child) != 1)
      return false;
    return child == wanted ||
           (isTreeNode(child) && holdsAlone(child, static_cast<PyObject *>(wanted)));
  };
  return Py_TYPE(node)->tp_traverse(node, visit, target) != 0;
}

} // namespace

void TaskLocal::create(const char *name) {
  if (!classOf<Cell>)
    Class::create<Cell>({}, "task_cell", {.slots = {slot(Py_tp_dealloc, deallocate)}});
  variable = stealOrThrow(PyContextVar_New(name, nullptr)).release().ptr();
}

void TaskLocal::deallocate(PyObject *self) {
  auto [value, owner] = payloadOf<Cell>(self);
  if (owner->cellObject == self)
    owner->threadId = 0;
  Class::deallocate<Cell>(self);
  Py_XDECREF(value);
}

void TaskLocal::findCell(PyThreadState *thread) {
  PyObject *found = nullptr;
  PyContextVar_Get(variable, Py_None, &found);
  // Python code can reach the variable through contextvars.copy_context(), and set it.
  cellObject = Py_IS_TYPE(found, classOf<Cell>) ? found : nullptr;
  cell = cellObject ? &payloadOf<Cell>(cellObject) : nullptr;
  Py_DECREF(found);
  threadId = thread->id;
  contextVersion = thread->context_ver;
}

void TaskLocal::set(nb::object value) {
  PyThreadState *thread = PyThreadState_Get();
  if (thread->id != threadId || thread->context_ver != contextVersion)
    findCell(thread);
  PyObject *context = thread->context;
  if (cell && context && holdsAlone(context, cellObject)) {
    Py_XSETREF(cell->value, value.release().ptr());
    return;
  }
  nb::object fresh = instantiate(classOf<Cell>, Cell{nullptr, this});
  payloadOf<Cell>(fresh).value = value.release().ptr();
  nb::object token = stealOrThrow(PyContextVar_Set(variable, fresh.ptr()));
  threadId = 0;
}

} // namespace keel
