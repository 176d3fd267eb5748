#include "context/Defaults.h"

#include "python/Class.h"
#include "python/TaskLocal.h"

namespace keel {
namespace {

/// One `with` block. Tasks share these, so they never change.
struct Frame {
  Defaults defaults;
  DefaultKind kind;
  nb::object contextObject, entered;
  /// Another Frame, or null.
  nb::object outer;

  int traverse(visitproc visit, void *arg) const {
    for (const nb::object *held :
         {&defaults.location, &defaults.insertionPoint, &contextObject, &entered, &outer})
      Py_VISIT(held->ptr());
    return 0;
  }
};

TaskLocal innermost;
const Defaults noDefaults;

const Frame *frameOf(nb::handle object) { return object ? &payloadOf<Frame>(object) : nullptr; }

[[gnu::flatten]] nb::object makeFrame(nb::object outer, Context &context, DefaultKind kind,
                                      nb::handle object) {
  const Frame *around = frameOf(outer);
  Defaults defaults = around && around->defaults.context == &context ? around->defaults
                                                                     : Defaults{&context, {}, {}};
  if (kind == DefaultKind::Location)
    defaults.location = nb::borrow(object);
  if (kind == DefaultKind::InsertionPoint)
    defaults.insertionPoint = nb::borrow(object);
  return instantiate(classOf<Frame>, Frame{std::move(defaults), kind, nb::borrow(context.object()),
                                           nb::borrow(object), std::move(outer)});
}

/// Frames can nest a million deep, if nothing leaves them.
void deallocate(PyObject *self) {
  if (const nb::object &outer = payloadOf<Frame>(self).outer; !outer || Py_REFCNT(outer.ptr()) > 1)
    return Class::deallocate<Frame>(self);
  PyObject_GC_UnTrack(self);
  Py_TRASHCAN_BEGIN(self, deallocate) Class::deallocate<Frame>(self);
  Py_TRASHCAN_END
}

} // namespace

const Defaults &currentDefaults() {
  const Frame *frame = frameOf(innermost.get());
  return frame ? frame->defaults : noDefaults;
}

Context *currentContext() { return currentDefaults().context; }

[[gnu::flatten]] void enterDefault(Context &context, DefaultKind kind, nb::handle object) {
  innermost.set(makeFrame(nb::borrow(innermost.get()), context, kind, object));
}

// A generator that yields inside a block, as scf.for_ does, is still in it when an exception leaves
// the blocks around its loop, and is closed at some later time. Neither may hide the exception.
[[gnu::flatten]] void exitDefault(nb::handle object, nb::handle exceptionType) {
  nb::object top = nb::borrow(innermost.get());
  llvm::SmallVector<const Frame *> inner;
  const Frame *frame = frameOf(top);
  for (; frame && !frame->entered.is(object); frame = frameOf(frame->outer))
    inner.push_back(frame);
  if (exceptionType.is_none() && (!frame || !inner.empty()))
    throwRuntimeError("Unbalanced enter/exit: this is not the innermost `with` block");
  if (!frame)
    return;
  nb::object remaining = frame->outer;
  if (exceptionType.is(PyExc_GeneratorExit))
    for (const Frame *kept : llvm::reverse(inner))
      remaining = makeFrame(remaining, *kept->defaults.context, kept->kind, kept->entered);
  innermost.set(std::move(remaining));
}

CallbackContext::CallbackContext(Context &context, Other other) {
  const Context *current = currentContext();
  if (current == &context || (current && other == Other::Keep))
    return;
  nb::object before = nb::borrow(innermost.get());
  enterDefault(context, DefaultKind::Context, context.object());
  outer = std::move(before);
}

CallbackContext::~CallbackContext() {
  if (!outer)
    return;
  try {
    innermost.set(std::move(*outer));
  } catch (nb::python_error &error) {
    error.discard_as_unraisable("leaving the context of a callback");
  }
}

void startDefaults() {
  Class::create<Frame>({}, "with_block", {.slots = {slot(Py_tp_dealloc, deallocate)}});
  innermost.create("mlir.ir.defaults");
}

} // namespace keel
