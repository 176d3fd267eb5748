// From a definition to a dialect of a context. All that can fail comes before the context changes.

#include "compat/KeptOpName.h"
#include "context/Registry.h"
#include "context/Verify.h"
#include "define/Bindings.h"
#include "define/DefinedDialect.h"
#include "define/format/Literals.h"
#include "ir/Handles.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel::define {
namespace {

struct ReplacedNames : Context::State {
  KeptOpName::Records records;
};

struct Models {
  std::vector<std::unique_ptr<Parametric>> parametrics;
  std::vector<std::unique_ptr<OpModel>> ops;
};

template <typename Model, typename... Arguments>
std::unique_ptr<Model> readModel(Loader &loader, nb::handle entry, Arguments... arguments) {
  try {
    return std::make_unique<Model>(Entry(entry), arguments..., loader);
  } catch (const Error &error) {
    error.restore(loader.where.empty() ? loader.owner : loader.where + ": " + loader.owner);
    throw nb::python_error();
  }
}

Models readModels(Loader &loader) {
  Models models;
  for (bool isType : {true, false})
    for (nb::handle entry : loader.dialect.items(isType ? "types" : "attributes"))
      models.parametrics.push_back(readModel<Parametric>(loader, entry, isType));
  for (nb::handle entry : loader.dialect.items("ops"))
    models.ops.push_back(readModel<OpModel>(loader, entry));
  loader.checkNothingLacks();
  return models;
}

/// MLIR aborts the process on a name that is taken.
void checkNames(StringRef dialect, const Models &models, Context &context) {
  MLIRContext *raw = context.get();
  if (!isKeyword(dialect) || dialect.contains('.'))
    throwValueError("'{0}' cannot be the name of a dialect", dialect);
  if (raw->getLoadedDialect(dialect) || raw->getDialectRegistry().getDialectAllocator(dialect))
    throwRuntimeError("the context already has a dialect '{0}'", dialect);

  llvm::StringSet<> names;
  DenseSet<TypeID> typeIDs;
  auto claim = [&](StringRef sigil, StringRef name, bool isQuoted = false) {
    if ((isQuoted ? name.contains('\0') : !isKeyword(name)) || name.split('.').first != dialect ||
        name.split('.').second.empty())
      throwValueError("'{0}{1}' is not a valid name in the dialect '{2}'", sigil, name, dialect);
    if (!names.insert((sigil + name).str()).second)
      throwValueError("the dialect defines '{0}{1}' twice", sigil, name);
  };
  for (const auto &op : models.ops) {
    claim("", op->spec.name, /*isQuoted=*/!op->hasSyntax());
    if (!op->cls || !op->cls.is_type() ||
        !PyType_IsSubtype(reinterpret_cast<PyTypeObject *>(op->cls.ptr()), classes.opView))
      throwTypeError("the class of '{0}' must be a subclass of OpView", op->spec.name);
  }
  for (const auto &parametric : models.parametrics) {
    claim(parametric->isType ? "!" : "#", parametric->name);
    if (!isKeyword(parametric->mnemonic) || !typeIDs.insert(parametric->typeID).second)
      throwValueError("'{0}' needs a keyword as its mnemonic, and a TypeID of its own",
                      parametric->name);
  }
}

bool verifiesInPython(const OpModel &op) {
  return !op.hooks.verifiers.empty() || !op.hooks.regionVerifiers.empty() ||
         op.hooks.inferResultTypes ||
         llvm::any_of(op.fields, [](const Field &field) { return field.constraint.callsPython(); });
}

void registerModels(StringRef name, Models models, nb::handle materializer, Context &context) {
  MLIRContext *raw = context.get();
  // The dialect keeps only a view of its name.
  auto owned = std::make_unique<DefinedDialect>(StringAttr::get(raw, name), raw, materializer);
  DefinedDialect &dialect = *owned;
  raw->getOrLoadDialect(dialect.getNamespace(), dialect.getTypeID(),
                        [&] { return std::move(owned); });

  SmallVector<const Field *> fields;
  for (std::unique_ptr<Parametric> &parametric : models.parametrics) {
    llvm::append_range(fields, llvm::make_pointer_range(parametric->fields));
    dialect.add(std::move(parametric));
  }
  for (std::unique_ptr<OpModel> &op : models.ops) {
    llvm::append_range(fields, llvm::make_pointer_range(op->fields));
    registerOwnOpClass(context, op->spec.name, op->cls);
    KeptOpName kept(op->spec.name, raw, context.state<ReplacedNames>().records);
    dialect.add(std::move(op));
  }
  // A default is needed where Python cannot be called.
  Boundary call(context);
  call.finish(call.run([&] {
    for (const Field *field : fields)
      field->fallback.get(raw);
  }),
              "Unable to make the defaults");
}

void load(const nb::dict &definition, Context &context) {
  if (!context.isOwned())
    throwValueError("context belongs to another extension, which may keep it for longer than the "
                    "dialect's classes live");
  Loader loader(Entry(definition), &context);
  Models models = readModels(loader);
  if (!loader.unknownTraits.empty())
    nb::module_::import_("mlir.dialects.ext._errors").attr("warn_of_traits")(loader.unknownTraits);
  for (nb::handle dependency : loader.dialect.items("dependencies"))
    context.get()->getOrLoadDialect(asText(dependency));
  for (const auto &op : models.ops)
    context.loadDialectOf(op->implicitTerminator);
  std::ignore = Boundary(context).run([&] {
    for (const Constant *constant : loader.earlyConstants)
      constant->get(context.get());
  });
  std::string name = loader.dialect.text("name");
  nb::handle materializer = loader.keep(loader.dialect["materialize_constant"]);
  nb::handle cls = loader.keep(loader.dialect["class"]);
  bool hasPredicates = !loader.dialect.entry("predicates").all().empty();
  keep(context, loader.kept);

  checkNames(name, models, context);
  if (hasPredicates || llvm::any_of(llvm::make_pointee_range(models.ops), verifiesInPython))
    stopRememberingValidity(context);
  registerOwnDialectClass(context, name, cls);
  registerModels(name, std::move(models), materializer, context);
}

} // namespace

void bindLoading(nb::module_ &module) {
  module.def("load", load, "definition"_a, "context"_a, "Registers a dialect.")
      .def(
          "check",
          [](const nb::dict &definition) {
            Loader loader(Entry(definition), nullptr);
            readModels(loader);
          },
          "definition"_a, "Raises what load() would for all that needs no context.")
      .def(
          "new_typeid",
          [] {
            // Never reused, since casters are registered by it.
            static auto &allocator = *new TypeIDAllocator;
            return allocator.allocate();
          },
          "The identity of a new type or attribute, in all contexts.")
      .def(
          "loaded_classes", [](Context &context) { return ownDialectClasses(context); },
          "context"_a, "The classes of the context's defined dialects, by name.");
}

} // namespace keel::define
