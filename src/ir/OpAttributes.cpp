#include "ir/OpAttributes.h"

#include "context/UniquerCache.h"

using namespace mlir;

namespace keel {

static Attribute withEntry(Context &context, DictionaryAttr dictionary, StringAttr name,
                           Attribute value) {
  NamedAttrList entries(dictionary);
  entries.set(name, value);
  return entries.getDictionary(context.get());
}

void setAttribute(const OpRef &ref, StringRef name, Attribute attribute) {
  if (name.empty())
    throwValueError("the name of an attribute cannot be empty");
  Context &context = Context::of(ref);
  context.own(attribute, "the attribute");
  context.loadDialectOf(name);
  Operation *op = ref.get();
  Modification modification(context, op);
  StringAttr key = stringAttr(context, name);
  std::optional<Attribute> previous =
      op->getPropertiesStorageSize() ? op->getInherentAttr(name) : std::nullopt;
  if (!previous)
    return op->setDiscardableAttrs(cast<DictionaryAttr>(
        remembered<withEntry>(context, op->getRawDictionaryAttrs(), key, attribute)));
  op->setInherentAttr(key, attribute);
  // An op stores an inherent attribute in a typed field, and silently drops one of another kind.
  if (op->getAttr(key) != attribute) {
    op->setInherentAttr(key, *previous);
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
