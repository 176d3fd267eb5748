#include "ods/OpCallable.h"

#include "python/Conversions.h"

using llvm::StringRef;
using namespace nanobind::literals;

namespace keel::ods {

static nb::object irClass(StringRef name) {
  return nb::module_::import_("mlir.ir").attr(toPython(name));
}

static nb::object unionOf(nb::handle members) {
  return nb::module_::import_("typing").attr("Union")[members];
}

static nb::object builtinClass(PyTypeObject &cls) {
  return nb::borrow(reinterpret_cast<PyObject *>(&cls));
}

static nb::object orNone(nb::handle type) { return unionOf(nb::make_tuple(type, nb::none())); }

static nb::object sequenceOf(nb::handle item) {
  return nb::module_::import_("typing").attr("Sequence")[item];
}

static nb::object memberType(const OpSpec &spec, const Member &member) {
  AccessorType described = accessorType(member, spec.groupsOf(member.kind));
  nb::object type = described.name.empty() ? builtinClass(PyBool_Type) : irClass(described.name);
  if (!described.subscript.empty())
    type = nb::object(type[irClass(described.subscript)]);
  return described.orNone ? orNone(type) : type;
}

/// What one item of the member's parameter is.
static nb::object itemType(const Member &member) {
  if (isWritable(member)) {
    if (member.arity == Arity::Unit)
      return builtinClass(PyBool_Type);
    // The builder of its kind decides what else will do.
    return unionOf(nb::make_tuple(nb::module_::import_("typing").attr("Any"),
                                  irClass(member.hint.empty() ? "Attribute" : member.hint)));
  }
  if (member.kind != Kind::Operand)
    return irClass(member.kind == Kind::Result ? "Type" : "Block");
  nb::object value = irClass("Value");
  return member.hint.empty() ? value : nb::object(value[irClass(member.hint)]);
}

static nb::object parameterType(const Member &member) {
  if (member.kind == Kind::Region)
    return builtinClass(PyLong_Type);
  if (member.arity == Arity::Many || member.arity == Arity::Nested)
    return sequenceOf(itemType(member));
  return member.arity == Arity::One ? itemType(member) : orNone(itemType(member));
}

static void annotateParameters(const OpSpec &spec, const Parameters &parameters,
                               nb::dict &annotations) {
  llvm::SmallVector<nb::object> types(parameters.names.size());
  for (const Member &member : spec.members)
    if (isParameter(member, spec.inference))
      types[member.parameter] = parameterType(member);
  if (spec.inference != Inference::None)
    types.end()[-3] = orNone(sequenceOf(irClass("Type")));
  types.end()[-2] = orNone(irClass("Location"));
  types.back() = orNone(irClass("InsertionPoint"));
  for (auto [name, type] : llvm::zip_equal(parameters.names, types))
    annotations[nb::handle(name)] = type;
}

static nb::object functionResultType(const OpCallable &callable) {
  switch (functionReturns(callable.spec->results)) {
  case Returns::Op:
    return callable.cls;
  case Returns::Result:
    return irClass("OpResult");
  case Returns::ResultList:
    return irClass("OpResultList");
  case Returns::AnyOfThese:
    return unionOf(nb::make_tuple(irClass("OpResult"), irClass("OpResultList"), callable.cls));
  }
}

nb::dict annotationsOf(const OpCallable &callable) {
  nb::dict annotations;
  if (!callable.member)
    annotateParameters(*callable.spec, callable.parameters(), annotations);
  if (callable.role == Role::Function)
    annotations["return"] = functionResultType(callable);
  else if (callable.role == Role::Getter)
    annotations["return"] = memberType(*callable.spec, *callable.member);
  else if (callable.role == Role::Setter && callable.member->arity != Arity::Unit)
    annotations["value"] = memberType(*callable.spec, *callable.member);
  return annotations;
}

nb::object signatureOf(const OpCallable &callable) {
  nb::module_ inspect = nb::module_::import_("inspect");
  nb::object parameter = inspect.attr("Parameter");
  nb::object empty = parameter.attr("empty");
  nb::dict annotations = annotationsOf(callable);
  nb::list parameters;
  auto add = [&](nb::handle name, bool isKeyword, bool hasDefault = false) {
    parameters.append(
        parameter(name, parameter.attr(isKeyword ? "KEYWORD_ONLY" : "POSITIONAL_OR_KEYWORD"),
                  "default"_a = hasDefault ? nb::none() : empty,
                  "annotation"_a = annotations.attr("get")(name, empty)));
  };

  if (callable.role != Role::Function)
    add(nb::str("self"), false);
  if (callable.role == Role::Setter)
    add(nb::str("value"), false);
  if (!callable.member) {
    const Parameters &own = callable.parameters();
    for (auto [index, name] : llvm::enumerate(own.names))
      add(name, index >= own.numPositional, index >= own.numRequired);
  }
  return inspect.attr("Signature")(parameters, "return_annotation"_a =
                                                   annotations.attr("get")("return", empty));
}

} // namespace keel::ods
