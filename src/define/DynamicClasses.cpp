// ir.DynamicType and ir.DynamicAttr: the types and attributes of defined dialects, and of IRDL's.

#include "context/Boundary.h"
#include "context/Nesting.h"
#include "define/Bindings.h"
#include "define/Parametric.h"
#include "ir/Casters.h"

#include "mlir/IR/ExtensibleDialect.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel::define {

template <typename Family>
constexpr bool isType = std::is_same_v<Family, Type>;

template <typename Family>
struct Dynamic : Family {
  using Family::Family;
  static bool classof(Family value) {
    return Parametric::of(value) ||
           isa<std::conditional_t<isType<Family>, DynamicType, DynamicAttr>>(value);
  }
  static inline PyTypeObject *cls = nullptr;
};

} // namespace keel::define

namespace keel {
KEEL_PYTHON_NAME(define::Dynamic<Type>, "mlir.ir.DynamicType");
KEEL_PYTHON_NAME(define::Dynamic<Attribute>, "mlir.ir.DynamicAttr");
} // namespace keel

namespace keel::define {
namespace {

template <typename Family>
PyTypeObject *classOf(Family value) {
  if (const Parametric *model = Parametric::of(value))
    return reinterpret_cast<PyTypeObject *>(model->cls.ptr());
  return Dynamic<Family>::classof(value) ? Dynamic<Family>::cls : nullptr;
}

template <typename Family>
auto *irdlDefinitionOf(ExtensibleDialect &dialect, StringRef name) {
  if constexpr (isType<Family>)
    return dialect.lookupTypeDefinition(name);
  else
    return dialect.lookupAttrDefinition(name);
}

/// Exactly one of the two is not null.
template <typename Family>
auto findDefinition(StringRef fullName, Context &context) {
  auto [dialectName, name] = fullName.split('.');
  if (name.empty())
    throwValueError("full_name must be 'dialect.name', not '{0}'", fullName);
  context.loadDialectOf(fullName);
  auto *dialect =
      dyn_cast_if_present<ExtensibleDialect>(context.get()->getLoadedDialect(dialectName));
  if (!dialect)
    throwValueError("the context has no dialect '{0}' that was defined at run time; load it first",
                    dialectName);
  std::pair found(Parametric::find(((isType<Family> ? "!" : "#") + fullName).str(), context.get()),
                  irdlDefinitionOf<Family>(*dialect, name));
  if (!found.first && !found.second)
    throwValueError("the dialect '{0}' has no {1} '{2}'", dialectName,
                    isType<Family> ? "type" : "attribute", name);
  return found;
}

template <typename Family>
Family instantiate(const Parametric &model, const nb::tuple &given, Context &context) {
  if (given.size() > model.fields.size())
    throwTypeError("{0} takes {1} parameters, but was given {2}", model.name, model.fields.size(),
                   given.size());
  SmallVector<Attribute, 4> parameters(model.fields.size());
  for (size_t index : llvm::seq(given.size()))
    if (!given[index].is_none())
      parameters[index] = model.fields[index].convert(given[index], context);
  std::string failure = isType<Family> ? "Invalid type" : "Invalid attribute";
  Subject made;
  if (model.callsPython()) {
    Boundary call(context);
    call.finish(call.run([&] {
      return bool(
          made = model.getChecked([&] { return call.emitError(); }, parameters, context.get()));
    }),
                failure);
  } else {
    made = buildChecked(context, failure, [&](auto emitError) {
      return model.getChecked(emitError, parameters, context.get());
    });
  }
  checkNesting(cast<Family>(made));
  return cast<Family>(made);
}

template <typename Family>
Family get(StringRef fullName, nb::handle attributes, DefaultContext given) {
  Context &context = *given;
  nb::tuple items = itemsOf(attributes, "attributes");
  auto [model, definition] = findDefinition<Family>(fullName, context);
  if (model)
    return instantiate<Family>(*model, items, context);
  SmallVector<Attribute> parameters;
  for (nb::handle item : items)
    parameters.push_back(Syntax().convert(item, {}, context));
  Family made = buildChecked(
      context, isType<Family> ? "Invalid type" : "Invalid attribute", [&](auto emitError) {
        return std::conditional_t<isType<Family>, DynamicType, DynamicAttr>::getChecked(
            emitError, definition, parameters);
      });
  checkNesting(made);
  return made;
}

template <typename Family>
std::string nameOf(Family value) {
  if (const Parametric *model = Parametric::of(value))
    return model->name;
  if constexpr (isType<Family>)
    return (value.getDialect().getNamespace() + "." +
            cast<DynamicType>(value).getTypeDef()->getName())
        .str();
  else
    return (value.getDialect().getNamespace() + "." +
            cast<DynamicAttr>(value).getAttrDef()->getName())
        .str();
}

template <typename Family>
void bindDynamicClass(nb::module_ &ir, const char *name, const char *doc) {
  using Self = Dynamic<Family>;
  Class cls = createSubclass<Self>(ir, name, {.doc = doc});
  Self::cls = cls.pointer();
  setLastDowncast<Family>(classOf<Family>);
  cls.staticMethod(
         "get", get<Family>, "full_name"_a, "attributes"_a, contextArg(),
         "One of the kind 'dialect.name', with a sequence of attributes as its parameters.")
      .staticMethod(
          "lookup_typeid",
          [](StringRef fullName, DefaultContext context) {
            auto [model, definition] = findDefinition<Family>(fullName, *context);
            return model ? model->typeID : definition->getTypeID();
          },
          "full_name"_a, contextArg())
      .property(
          "params", [](Self self) { return llvm::to_vector<4>(parametersOf(Family(self))); },
          "Its parameters, with None for an optional one that is absent.")
      .property(isType<Family> ? "type_name" : "attr_name",
                [](Self self) { return nameOf<Family>(self); });
}

} // namespace

void bindDynamicClasses(nb::module_ &ir) {
  bindDynamicClass<Type>(ir, "DynamicType", "A type of a dialect that was defined at run time.");
  bindDynamicClass<Attribute>(ir, "DynamicAttr",
                              "An attribute of a dialect that was defined at run time.");
}

} // namespace keel::define
