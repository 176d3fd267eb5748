// pickle and copy, for modules and for what a context uniques. mlir/_pickling.py has the format.

#include "extras/Bindings.h"
#include "ir/Handles.h"

using namespace mlir;

namespace keel {
namespace {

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

} // namespace

void bindPickling() {
  Class module(classes.module);
  addReduce(module, "reduce_module");
  addCopies<const ModuleRef &>(
      module, [](const ModuleRef &self) { return ModuleRef{cloneOp(self.op, nullptr)}; });

  bindUniqued<Type>("reduce_type");
  bindUniqued<Attribute>("reduce_attribute");
  bindUniqued<Location>("reduce_location");
  bindUniqued<AffineMap>("reduce_affine_map");
  bindUniqued<IntegerSet>("reduce_integer_set");
}

} // namespace keel
