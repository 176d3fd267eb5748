#include "define/Parametric.h"

#include "define/Callbacks.h"
#include "define/DefinedDialect.h"
#include "ir/Uniqued.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/BuiltinTypeInterfaces.h"

using namespace mlir;

namespace keel::define {

/// MLIR's own DynamicType shows no one its parameters, and can have no interfaces.
template <typename Base>
struct ParametricStorage : Base {
  using KeyTy = std::pair<const Parametric *, ArrayRef<Attribute>>;

  explicit ParametricStorage(KeyTy key) : model(key.first), parameters(key.second) {}
  bool operator==(const KeyTy &key) const { return key.second == parameters; }
  static llvm::hash_code hashKey(const KeyTy &key) { return llvm::hash_value(key.second); }
  static ParametricStorage *construct(StorageUniquer::StorageAllocator &allocator,
                                      const KeyTy &key) {
    return new (allocator.allocate<ParametricStorage>())
        ParametricStorage({key.first, allocator.copyInto(key.second)});
  }

  const Parametric *model;
  ArrayRef<Attribute> parameters;
};

struct ParametricType : Type {
  using Type::Type;
  using ImplType = ParametricStorage<TypeStorage>;
};

struct ParametricAttr : Attribute {
  using Attribute::Attribute;
  using ImplType = ParametricStorage<AttributeStorage>;
};

/// Of an attribute with a parameter for its type.
struct TypedModel : TypedAttr::FallbackModel<TypedModel> {
  Type getType(Attribute attribute) const {
    for (auto [field, value] :
         llvm::zip(Parametric::of(attribute)->fields, parametersOf(attribute)))
      if (auto held = dyn_cast_if_present<TypeAttr>(value); held && field.isSelfType)
        return held.getValue();
    return NoneType::get(attribute.getContext());
  }
};

template <typename Interface>
struct MarkerModel : Interface::template FallbackModel<MarkerModel<Interface>> {};

/// The trait by which they are known.
static TypeID parametricTrait() {
  static SelfOwningTypeID id;
  return id;
}

static ParametricType::ImplType::KeyTy keyOf(Subject subject) {
  auto read = [](const auto *storage) { return std::pair(storage->model, storage->parameters); };
  if (auto type = dyn_cast<Type>(subject);
      type && type.getAbstractType().hasTrait(parametricTrait()))
    return read(static_cast<ParametricType::ImplType *>(type.getImpl()));
  if (auto attribute = dyn_cast<Attribute>(subject);
      attribute && attribute.getAbstractAttribute().hasTrait(parametricTrait()))
    return read(static_cast<ParametricAttr::ImplType *>(attribute.getImpl()));
  return {};
}

const Parametric *Parametric::of(Subject subject) { return keyOf(subject).first; }

ArrayRef<Attribute> parametersOf(Subject subject) {
  if (auto type = dyn_cast_if_present<DynamicType>(dyn_cast<Type>(subject)))
    return type.getParams();
  if (auto attribute = dyn_cast_if_present<DynamicAttr>(dyn_cast<Attribute>(subject)))
    return attribute.getParams();
  return keyOf(subject).second;
}

TypeID typeIDOf(Subject subject) {
  return isa<Type>(subject) ? cast<Type>(subject).getTypeID()
                            : cast<Attribute>(subject).getTypeID();
}

bool isNamed(Subject subject, StringRef name) {
  if (auto type = dyn_cast<Type>(subject))
    return name.consume_front("!") && type.getAbstractType().getName() == name;
  return name.consume_front("#") &&
         cast<Attribute>(subject).getAbstractAttribute().getName() == name;
}

const Parametric *Parametric::find(StringRef name, MLIRContext *context) {
  DefinedDialect *dialect =
      DefinedDialect::of(context->getLoadedDialect(name.drop_front().split('.').first));
  return dialect ? dialect->parametricNamed(name) : nullptr;
}

Subject buildNamed(StringRef name, ArrayRef<Datum> values, MLIRContext *context) {
  const Parametric *model = Parametric::find(name, context);
  if (!model && values.empty())
    return name.starts_with('!') ? Subject(parseType(name, context))
                                 : Subject(parseAttribute(name, context));
  if (!model || values.size() > model->fields.size())
    return {};
  SmallVector<Attribute> parameters;
  for (auto [index, field] : llvm::enumerate(model->fields)) {
    parameters.push_back(index < values.size()
                             ? field.syntax.wrap(values[index], context)
                             : dyn_cast_if_present<Attribute>(field.fallback.get(context)));
    if (!parameters.back() && field.arity != Arity::Optional)
      return {};
  }
  return model->get(parameters, context);
}

static std::string plainFormat(ArrayRef<Field> fields) {
  auto written =
      llvm::make_filter_range(fields, [](const Field &field) { return !field.isSelfType; });
  if (written.empty())
    return "";
  if (llvm::all_of(written, std::mem_fn(&Field::mayBeAbsent)))
    return "(`<` struct(params)^ `>`)?";
  bool needsNames =
      llvm::any_of(written, [](const Field &field) { return field.arity == Arity::Optional; });
  return needsNames ? "`<` struct(params) `>`" : "`<` params `>`";
}

Parametric::Parametric(const Entry &entry, bool isType, Loader &loader)
    : isType(isType), name(entry.text("name")), mnemonic(entry.text("mnemonic")),
      typeID(fromPython<TypeID>(entry["typeid"], "typeid", "a TypeID")),
      cls(loader.keep(entry["class"])), fields(entry.items("members").size()),
      verifier(loader.keep(entry.entry("methods")["verify_invariants"])) {
  loader.enter((isType ? "!" : "#") + name, entry);
  if (!cls || !cls.is_type() ||
      !PyType_IsSubtype(reinterpret_cast<PyTypeObject *>(cls.ptr()),
                        isType ? familyClass<Type> : familyClass<Attribute>))
    throwTypeError("{0} needs a subclass of {1}", loader.owner, isType ? "Type" : "Attribute");
  nb::tuple members = entry.items("members");
  for (auto [index, field] : llvm::enumerate(fields)) {
    Entry member(members[index]);
    field.name = member.text("name");
    field.arity = member.text("arity") == "one"        ? Arity::One
                  : member.text("arity") == "optional" ? Arity::Optional
                                                       : Arity::Defaulted;
    field.read(member, loader);
    // Until it has a format, what C++ would write is any attribute, and a list has its brackets.
    if (!entry.has("format")) {
      field.writtenBy.clear();
      field.syntax.isBracketed = true;
    }
  }
  for (nb::handle trait : entry.items("traits"))
    traits.push_back(StringRef(Entry(trait).text("name")).split("::Trait").first.str());
  conditions = readConditions(entry, loader, [&](StringRef member, bool isAccessor) -> Code {
    std::optional<size_t> index = findField(fields, member, isAccessor);
    if (!index)
      return nullptr;
    return [this, index](Frame &frame) {
      return fields[*index].syntax.unwrap(frame.parameters[*index]);
    };
  });
  format.emplace(entry.has("format") ? entry.text("format") : plainFormat(fields), fields,
                 /*isOfOp=*/false, loader);
  usesPython =
      verifier ||
      llvm::any_of(fields, [](const Field &field) { return field.constraint.callsPython(); }) ||
      llvm::any_of(conditions, [](const Condition &each) { return each.constraint.callsPython(); });
}

mlir::detail::InterfaceMap Parametric::interfaces() const {
  mlir::detail::InterfaceMap map;
  if (!isType && llvm::any_of(fields, std::mem_fn(&Field::isSelfType)))
    map.insertModels<TypedModel>();
  if (isType && llvm::is_contained(traits, "MemRefElementTypeInterface"))
    map.insertModels<MarkerModel<MemRefElementTypeInterface>>();
  if (isType && llvm::is_contained(traits, "VectorElementTypeInterface"))
    map.insertModels<MarkerModel<VectorElementTypeInterface>>();
  return map;
}

template <typename Family>
static void walkParameters(Family value, function_ref<void(Attribute)> visit,
                           function_ref<void(Type)>) {
  for (Attribute parameter : parametersOf(value))
    if (parameter)
      visit(parameter);
}

template <typename Family>
static Family replaceParameters(Family value, ArrayRef<Attribute> replacements, ArrayRef<Type>) {
  SmallVector<Attribute> parameters(parametersOf(value));
  for (Attribute &parameter : parameters)
    if (parameter)
      parameter = replacements.consume_front();
  return cast<Family>(Parametric::of(value)->get(parameters, value.getContext()));
}

AbstractType Parametric::declareType(Dialect &dialect) const {
  auto hasTrait = [hasValueSemantics = llvm::is_contained(traits, "ValueSemantics")](TypeID id) {
    return id == parametricTrait() || (hasValueSemantics && id == TypeID::get<ValueSemantics>());
  };
  dialect.getContext()->getTypeUniquer().registerParametricStorageType<ParametricType::ImplType>(
      typeID);
  return AbstractType::get(dialect, interfaces(), hasTrait, walkParameters<Type>,
                           replaceParameters<Type>, typeID, name);
}

AbstractAttribute Parametric::declareAttribute(Dialect &dialect) const {
  dialect.getContext()
      ->getAttributeUniquer()
      .registerParametricStorageType<ParametricAttr::ImplType>(typeID);
  return AbstractAttribute::get(
      dialect, interfaces(), [](TypeID id) { return id == parametricTrait(); },
      walkParameters<Attribute>, replaceParameters<Attribute>, typeID, name);
}

Subject Parametric::get(ArrayRef<Attribute> parameters, MLIRContext *context) const {
  if (isType)
    return Type(mlir::detail::TypeUniquer::getWithTypeID<ParametricType>(context, typeID, this,
                                                                         parameters));
  return Attribute(mlir::detail::AttributeUniquer::getWithTypeID<ParametricAttr>(context, typeID,
                                                                                 this, parameters));
}

Subject Parametric::getChecked(function_ref<InFlightDiagnostic()> emitError,
                               MutableArrayRef<Attribute> parameters, MLIRContext *context) const {
  Bindings bindings;
  for (auto [field, value] : llvm::zip_equal(fields, parameters)) {
    value = value ? value : field.defaultValue();
    if (!value && field.arity != Arity::Optional)
      return emitError() << name << " needs its parameter '" << field.name << "'", Subject();
    if (value && !field.accepts(value, bindings))
      return emitError() << "parameter '" << field.name << "' of " << name << " must be "
                         << field.describe() << ", but got " << value,
             Subject();
  }
  for (const Condition &condition : conditions)
    if (!condition.constraint.holds({.context = context, .parameters = parameters}))
      return emitError() << name << " failed to verify that " << condition.summary, Subject();

  Subject made = get(parameters, context);
  bool isValid = !verifier;
  if (verifier && !askPython(context, "a verifier", [&](Context &owner) {
        isValid = asVerdict(invoke(verifier, {toObject(made, owner)}), verifier);
      }))
    return {};
  if (!isValid)
    return emitError() << "the verifier of " << name << " rejected these parameters", Subject();
  return made;
}

Subject Parametric::parseBody(AsmParser &parser, Type type) const {
  SMLoc place = parser.getCurrentLocation();
  SmallVector<Parsed, 4> parts(fields.size());
  if (format->parse(parser, parts))
    return {};
  SmallVector<Attribute, 4> parameters;
  for (auto [field, part] : llvm::zip_equal(fields, parts))
    parameters.push_back(field.isSelfType && type && !part.attribute ? TypeAttr::get(type)
                                                                     : part.attribute);
  return getChecked([&] { return parser.emitError(place); }, parameters, parser.getContext());
}

void Parametric::printBody(AsmPrinter &printer, ArrayRef<Attribute> parameters) const {
  SmallVector<Printed, 4> parts(fields.size());
  for (auto [part, value] : llvm::zip_equal(parts, parameters))
    part.attribute = value;
  format->print(printer, parts, nullptr);
}

} // namespace keel::define
