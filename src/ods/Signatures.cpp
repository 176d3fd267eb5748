#include "ods/Accessors.h"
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

static nb::object memberType(const OpSpec &spec, const Member &member) {
  if (member.kind == Kind::Region)
    return irClass(member.isVariableLength() ? "RegionSequence" : "Region");
  if (member.arity == Arity::Unit)
    return nb::borrow(reinterpret_cast<PyObject *>(&PyBool_Type));

  nb::object type;
  if (isWritable(member)) {
    type = irClass(member.hint.empty() ? "Attribute" : member.hint);
  } else {
    bool isOperand = member.kind == Kind::Operand;
    if (readsAsList(spec, member))
      return irClass(isOperand ? "OpOperandList" : "OpResultList");
    type = irClass(isOperand ? "Value" : "OpResult");
    if (!member.hint.empty())
      type = nb::object(type[irClass(member.hint)]);
  }
  return member.arity == Arity::Optional ? unionOf(nb::make_tuple(type, nb::none())) : type;
}

static nb::object functionResultType(const OpCallable &callable) {
  const Groups &results = callable.spec->results;
  if (results.numVariable)
    return unionOf(nb::make_tuple(irClass("OpResult"), irClass("OpResultList"), callable.cls));
  if (results.numFixed == 0)
    return callable.cls;
  return irClass(results.numFixed == 1 ? "OpResult" : "OpResultList");
}

nb::dict annotationsOf(const OpCallable &callable) {
  nb::dict annotations;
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
  auto add = [&](nb::handle name, bool isKeyword) {
    parameters.append(
        parameter(name, parameter.attr(isKeyword ? "KEYWORD_ONLY" : "POSITIONAL_OR_KEYWORD"),
                  "default"_a = isKeyword ? nb::none() : empty,
                  "annotation"_a = annotations.attr("get")(name, empty)));
  };

  if (callable.role != Role::Function)
    add(nb::str("self"), false);
  if (callable.role == Role::Setter)
    add(nb::str("value"), false);
  if (!callable.member) {
    const OpSpec &spec = *callable.spec;
    const Parameters &own =
        callable.role == Role::Init ? spec.classParameters : spec.functionParameters;
    for (auto [index, name] : llvm::enumerate(own.names))
      add(name, index >= own.numPositional);
  }
  return inspect.attr("Signature")(parameters, "return_annotation"_a =
                                                   annotations.attr("get")("return", empty));
}

} // namespace keel::ods
