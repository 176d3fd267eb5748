// pickle and copy, for modules and for what a context uniques. mlir/_pickling.py has the format.

#include "context/Verify.h"
#include "extras/Bindings.h"
#include "extras/Placeholders.h"
#include "ir/Bytecode.h"
#include "ir/Handles.h"
#include "python/Bytes.h"

#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

constexpr int64_t bytecodeVersion = 6;

StringRef view(const nb::bytes &bytes) { return {bytes.c_str(), bytes.size()}; }

/// The bytecode with placeholders, the shared parts, and whether it has unregistered dialects.
std::tuple<nb::bytes, std::vector<Attribute>, bool> pack(const ModuleRef &module) {
  // An error in loading would come too late, and leaves some process pools hanging.
  verifyOrThrow(module.op, "Unable to pickle invalid IR");
  Context &context = Context::of(module.op);
  PickleNeeds needs = findPickleNeeds(module.get());
  OpRef stored = needs.placeholders ? cloneOp(module.op, nullptr) : module.op;
  std::vector<Attribute> parts;
  if (needs.placeholders) {
    Operation *copy = stored.get();
    Boundary call(context);
    call.finish(call.run([&] { parts = insertPlaceholders(copy); }), "Unable to pickle");
  }
  std::string bytecode = writeBytecode(stored, bytecodeVersion);
  Boundary call(context);
  call.finish(hasReadableEntries(call, bytecode), "Unable to pickle what MLIR cannot read back");
  return {toBytes(bytecode), std::move(parts), needs.unregisteredDialects};
}

ModuleRef unpack(const nb::bytes &bytecode, const std::vector<Attribute> &parts, Context &context) {
  constexpr const char *failure = "Unable to load the pickle";
  context.ownAll(parts, "parts");
  Boundary call(context);
  Block block;
  if (!readBytecode(call, view(bytecode), "-", block))
    call.fail(failure);
  if (!llvm::hasSingleElement(block) || !isa<ModuleOp>(block.front()))
    throwValueError("the pickle does not hold one module");
  Operation *root = &block.front();
  root->remove();
  OpRef module = OpRef::adopt(root, context);
  auto fill = [&] {
    bool hasPlaceholders = !parts.empty() || findPickleNeeds(root).placeholders;
    return hasPlaceholders ? fillPlaceholders(root, parts) : success();
  };
  call.finish(call.run(fill) && isValid(call, module), failure);
  return {module};
}

/// The name, the data if there are any, their alignment, and whether they are mutable.
using Resource = std::tuple<nb::bytes, std::optional<nb::bytes>, size_t, bool>;

/// What a distinct attribute refers to, or a resource's contents.
std::variant<Attribute, Resource> contentsOf(Attribute part) {
  if (auto distinct = dyn_cast<DistinctAttr>(part))
    return distinct.getReferencedAttr();
  auto resource = dyn_cast<DenseResourceElementsAttr>(part);
  if (!resource)
    throwValueError("{0} is neither distinct nor a resource", part);
  nb::bytes name = toBytes(resource.getRawHandle().getKey());
  const AsmResourceBlob *blob = resource.getRawHandle().getBlob();
  if (!blob)
    return Resource(name, std::nullopt, 1, false);
  return Resource(name, toBytes({blob->getData().data(), blob->getData().size()}),
                  blob->getDataAlignment(), blob->isMutable());
}

Attribute makeDistinct(Attribute referenced) {
  Attribute distinct;
  Boundary call(Context::of(referenced.getContext()));
  call.finish(call.run([&] { distinct = DistinctAttr::create(referenced); }),
              "Unable to load a distinct attribute");
  return distinct;
}

Attribute makeResource(const Resource &resource, Context &context) {
  const auto &[name, data, alignment, isMutable] = resource;
  if (!llvm::isPowerOf2_64(alignment) || alignment > UINT32_MAX)
    throwValueError("{0} cannot be the alignment of a resource", alignment);
  Attribute part;
  Boundary call(context);
  bool made = call.run([&] {
    std::optional<AsmResourceBlob> blob;
    if (data)
      blob = HeapAsmResourceBlob::allocateAndCopyWithAlign({data->c_str(), data->size()}, alignment,
                                                           isMutable);
    auto &manager = DenseResourceElementsHandle::getManagerInterface(context.get());
    part = DenseResourceElementsAttr::get(resourcePartType(context.get()),
                                          manager.insert(view(name), std::move(blob)));
  });
  call.finish(made, "Unable to load a resource");
  return part;
}

void addReduce(Class &cls, const char *reducer) {
  cls.method(
      "__reduce__", [reducer](nb::handle self)->Annotated<"tuple[typing.Any, ...]"> {
        return {nb::module_::import_("mlir._pickling").attr(reducer)(self)};
      });
}

template <typename Object, typename Copy>
void addCopies(Class &cls, Copy copy) {
  cls.method("__copy__", copy)
      .method(
          "__deepcopy__", [copy](Object self, nb::handle) { return copy(self); },
          nb::arg("memo").none());
}

/// These are immutable, so a copy is the object itself.
template <typename Family>
void bindUniqued(const char *reducer) {
  Class cls(familyClass<Family>);
  addReduce(cls, reducer);
  addCopies<nb::handle>(cls, [](nb::handle self) { return SelfObject{nb::borrow(self)}; });
}

/// Protocols 0 and 1 take a class that has no constructor for one that has no state, and write a
/// pickle that cannot be loaded.
void refuseTheOtherClasses() {
  nb::object refuse = nb::cpp_function(
      [](nb::handle self)->Annotated<"typing.NoReturn"> {
        // All these classes share the function, so its name would be that of any one of them.
        PyErr_Format(PyExc_TypeError, "cannot pickle '%s' object", Py_TYPE(self.ptr())->tp_name);
        throw nb::python_error();
      },
      nb::is_method(), nb::name("__reduce__"));
  nb::handle base(reinterpret_cast<PyObject *>(&PyBaseObject_Type));
  for (nb::handle cls : base.attr("__subclasses__")()) {
    PyObject *members = reinterpret_cast<PyTypeObject *>(cls.ptr())->tp_dict;
    PyObject *module = members ? PyDict_GetItemString(members, "__module__") : nullptr;
    StringRef name;
    if (module && nb::try_cast(nb::handle(module), name) &&
        name.starts_with("mlir._mlir_libs._mlir") && !PyDict_GetItemString(members, "__reduce__"))
      cls.attr("__reduce__") = refuse;
  }
}

} // namespace

void bindPickling() {
  Class module(classes.module);
  addReduce(module, "reduce_module");
  addCopies<const ModuleRef &>(
      module, [](const ModuleRef &self) { return ModuleRef{cloneOp(self.op, nullptr)}; });
  module.method("_pack", pack)
      .staticMethod("_unpack", unpack, "bytecode"_a, "parts"_a, "context"_a);
  Class(familyClass<Attribute>)
      .method("_shared_contents", contentsOf)
      .method("_make_distinct", makeDistinct)
      .staticMethod("_make_resource", makeResource, "resource"_a, "context"_a);

  bindUniqued<Type>("reduce_type");
  bindUniqued<Attribute>("reduce_attribute");
  bindUniqued<Location>("reduce_location");
  bindUniqued<AffineMap>("reduce_affine_map");
  bindUniqued<IntegerSet>("reduce_integer_set");
  refuseTheOtherClasses();
}

} // namespace keel
