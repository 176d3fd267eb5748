#include "ir/OpAttributes.h"

using namespace mlir;

namespace keel {

void setAttribute(const OpRef &ref, StringRef name, Attribute attribute) {
  if (name.empty())
    throwValueError("the name of an attribute cannot be empty");
  Context &context = Context::of(ref);
  context.own(attribute, "the attribute");
  context.loadDialectOf(name);
  Operation *op = ref.get();
  Modification modification(context, op);
  auto key = StringAttr::get(context.get(), name);
  Attribute previous = op->getAttr(key);
  op->setAttr(key, attribute);
  // An op stores an inherent attribute in a typed field, and silently drops one of another kind.
  if (op->getAttr(key) != attribute) {
    op->setInherentAttr(key, previous);
    throwTypeError("{0} cannot hold {1} as its attribute '{2}'", op->getName(), attribute, name);
  }
}

bool removeAttribute(const OpRef &ref, StringRef name) {
  Operation *op = ref.get();
  if (!op->getAttr(name))
    return false;
  Modification modification(ref);
  op->removeAttr(name);
  if (op->getAttr(name))
    throwValueError("{0} cannot do without its attribute '{1}'", op->getName(), name);
  return true;
}

} // namespace keel
