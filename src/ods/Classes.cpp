// From the rows of a generated module to its classes and functions.

#include "context/Registry.h"
#include "ods/Accessors.h"
#include "ods/Adaptors.h"
#include "ods/Bindings.h"
#include "ods/Conversion.h"
#include "ods/Effects.h"
#include "ods/OpCallable.h"

using namespace nanobind::literals;

namespace keel {
namespace ods {

/// In the `_ODS_*` protocol, 1 is one value, 0 an optional one and -1 a list.
static nb::list segmentShapes(const OpSpec &spec, Kind kind) {
  nb::list shapes;
  for (const Member &member : spec.members)
    if (member.kind == kind)
      shapes.append(member.arity == Arity::One ? 1 : member.arity == Arity::Optional ? 0 : -1);
  return shapes;
}

static nb::object makeProperty(const OpSpec &spec, const Member &member) {
  auto callableIf = [&](bool wanted, Role role) {
    return wanted ? makeOpCallable(role, spec, &member) : nb::none();
  };
  nb::handle property(reinterpret_cast<PyObject *>(&PyProperty_Type));
  return property(makeOpCallable(Role::Getter, spec, &member),
                  callableIf(isWritable(member), Role::Setter),
                  callableIf(isRemovable(member), Role::Deleter));
}

static nb::dict membersOfClass(const OpSpec &spec, nb::handle moduleName) {
  nb::dict members;
  members["__module__"] = moduleName;
  members["__doc__"] = spec.doc;
  members["OPERATION_NAME"] = spec.nameObject;
  if (spec.operands.segmented)
    members["_ODS_OPERAND_SEGMENTS"] = segmentShapes(spec, Kind::Operand);
  if (spec.results.segmented)
    members["_ODS_RESULT_SEGMENTS"] = segmentShapes(spec, Kind::Result);
  members["_ODS_REGIONS"] = nb::make_tuple(spec.numFixedRegions, !spec.hasVariadicRegions);
  members["Adaptor"] = lazyAdaptorClass(spec, moduleName);
  members["__init__"] = makeOpCallable(Role::Init, spec);
  for (const Member &member : spec.members) {
    if (accessorName(member).empty())
      continue;
    // Interned names let CPython cache the lookup.
    PyObject *name = toPython(accessorName(member)).release().ptr();
    PyUnicode_InternInPlace(&name);
    members[nb::steal(name)] = makeProperty(spec, member);
  }
  return members;
}

static nb::object makeClass(const OpSpec &spec, nb::handle moduleName) {
  nb::handle base(reinterpret_cast<PyObject *>(classes.opView));
  return base.type()(spec.className, nb::make_tuple(base), membersOfClass(spec, moduleName));
}

static nb::dict membersOfDefinedClass(const nb::tuple &row, const nb::str &moduleName,
                                      nb::handle parameters, const nb::tuple &factories) {
  nb::dict members = membersOfClass(OpSpec::intern(row, parameters), moduleName);
  if (llvm::any_of(factories, [](nb::handle factory) { return !factory.is_none(); }))
    payloadOf<OpCallable>(members["__init__"]).factories = factories;
  return members;
}

static nb::object functionOfDefinedClass(const nb::tuple &row, const nb::type_object &cls) {
  if (!PyType_IsSubtype(reinterpret_cast<PyTypeObject *>(cls.ptr()), classes.opView))
    throwTypeError("cls must be a subclass of OpView");
  return makeOpCallable(Role::Function, OpSpec::intern(row, nb::none()), nullptr, cls);
}

static void defineOps(const nb::dict &module, const nb::tuple &rows, bool replace) {
  nb::object moduleName = module["__name__"], dialect = module["_Dialect"];
  for (nb::handle row : rows) {
    const OpSpec &spec = OpSpec::read(row);
    nb::object cls = makeClass(spec, moduleName);
    module[spec.className] = cls;
    nb::setattr(dialect, spec.className, cls);
    module[spec.functionName] = makeOpCallable(Role::Function, spec, nullptr, cls);
    if (replace || !hasOpClass(spec.name))
      registerOpClass(spec.name, cls, /*replace=*/true);
  }
}

} // namespace ods

void bindOds(nb::module_ &root, nb::module_ &ir) {
  nb::module_ module = root.def_submodule("ods", "What generated op modules run on.");
  ods::bindConversion(module, ir);
  ods::bindOpCallable(module);
  ods::bindGenericBuilders();
  ods::bindAdaptors(root, ir);
  ods::bindInterfaces(ir);
  ods::bindEffects(ir);
  module.def("class_members", ods::membersOfDefinedClass, "row"_a, "module_name"_a,
             "parameters"_a = nb::none(), "factories"_a = nb::tuple(),
             "The constructor, accessors and constants of the class of an op that is defined at "
             "run time.");
  module.def("op_function", ods::functionOfDefinedClass, "row"_a, "cls"_a,
             "Its snake_case function.");
  module.def("define_ops", ods::defineOps, "module"_a, "rows"_a, "replace"_a,
             "Adds the class and the function of each row to a module's namespace.");
  module.def(
      "register_dialect",
      [](llvm::StringRef name, const nb::type_object &cls, bool replace) {
        if (replace || !hasDialectClass(name))
          registerDialectClass(name, cls, /*replace=*/true);
      },
      "name"_a, "cls"_a, "replace"_a, "Registers a dialect's class, unless it has one to keep.");
}

} // namespace keel
