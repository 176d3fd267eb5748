// The base classes Type and Attribute, with TypeID and NamedAttribute.

#include "context/Boundary.h"
#include "context/Nesting.h"
#include "context/UniquerCache.h"
#include "ir/Bindings.h"
#include "ir/NamedAttribute.h"
#include "ir/Source.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/ExtensibleDialect.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace keel {
namespace {

constexpr const char *typeIDCapsule = "mlir.ir.TypeID._CAPIPtr";

struct Named {
  nb::object name, attribute;

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(attribute.ptr());
    return 0;
  }
};

constexpr size_t longestShortText = 128;

/// Whether `text` has no room for an attribute, a dialect or deep nesting, which is where the
/// parser can crash. It then needs no guard, whose system call is a third of its cost.
bool isBareType(StringRef text) {
  return text.size() <= longestShortText && llvm::all_of(text, [](char c) {
           return llvm::isAlnum(c) || llvm::is_contained({'<', '>', '?'}, c);
         });
}

/// Whether each dialect that `text` names is loaded, and can gain no types or attributes.
bool namesOnlyFixedDialects(StringRef text, MLIRContext *context) {
  for (size_t sign = 0; (sign = text.find_first_of("!#")) != StringRef::npos;) {
    text = text.drop_front(sign + 1);
    Dialect *dialect = context->getLoadedDialect(text.take_front(text.find_first_of(".<")));
    if (!dialect || isa<ExtensibleDialect>(dialect))
      return false;
  }
  return true;
}

/// Whether `text` is short, and will parse to `result` whatever happens to the context. The text
/// decides where it can, since a walk misses parts, such as the type of dense elements.
template <typename Result>
bool isWorthKeeping(StringRef text, Result result) {
  if (text.size() > longestShortText || text.contains("distinct") ||
      text.contains("dense_resource"))
    return false;
  if (!text.contains('!') && !text.contains('#'))
    return true;
  if (!namesOnlyFixedDialects(text, result.getContext()))
    return false;
  auto check = [](auto part) {
    return WalkResult(failure(part.template hasTrait<mlir::detail::StorageUserTrait::IsMutable>()));
  };
  return !result
              .template walk<WalkOrder::PreOrder>([&](Type part) { return check(part); },
                                                  [&](Attribute part) { return check(part); })
              .wasInterrupted();
}

template <typename Result>
struct RecentText {
  std::string text;
  Result result;
};

template <typename Result, typename Parse>
Result parseText(Context &context, StringRef text, StringRef failure, Parse parse) {
  Boundary call(context);
  auto &recent = UniquerCache<RecentText<Result>, 6>::at(context, nullptr, sampleOf(text));
  if (recent.result && recent.text == text)
    return recent.result;
  Result result;
  // MLIR miscounts what it has read if the text starts with white space.
  auto parseTrimmed = [&](StringRef clean, TextNesting) { result = parse(clean.ltrim()); };
  if (std::is_same_v<Result, Type> && isBareType(text))
    result = parse(text);
  else if (!runParser(call, text, "-", parseTrimmed))
    call.fail(failure);
  if (!result)
    call.fail(failure);
  checkNesting(result);
  if (isWorthKeeping(text, result)) {
    recent.result = {};
    recent.text = text;
    recent.result = result;
  }
  call.finish();
  return result;
}

void bindTypeID(nb::module_ &ir) {
  nb::class_<TypeID>(ir, "TypeID", "Identifies a kind of type or attribute.")
      .def_prop_ro(
          "_CAPIPtr",
          [](TypeID self) { return makeCapsule(self.getAsOpaquePointer(), typeIDCapsule); })
      .def_static("_CAPICreate",
                  [](nb::handle capsule) {
                    return TypeID::getFromOpaquePointer(capsulePointer(capsule, typeIDCapsule));
                  })
      .def(
          "__eq__",
          [](TypeID self, nb::handle other) {
            return nb::isinstance<TypeID>(other) && self == nb::cast<TypeID>(other);
          },
          nb::arg().none())
      .def("__hash__", [](TypeID self) { return hashAddress(self.getAsOpaquePointer()); });
}

} // namespace

NamedAttributeObject wrapNamed(StringRef name, Attribute attribute) {
  return {instantiate(classOf<Named>,
                      Named{toPython(name), wrapAs(familyClass<Attribute>, attribute)})};
}

void bindTypeAndAttribute(nb::module_ &ir) {
  bindTypeID(ir);

  createFamily<Type>(ir, "Type", "The type of a value.", "cast_from_type")
      .staticMethod(
          "parse",
          [](StringRef text, DefaultContext context) {
            return parseText<Type>(*context, text, "Unable to parse type", [&](StringRef clean) {
              return parseType(clean, context.get());
            });
          },
          nb::arg("asm"), contextArg())
      .property("typeid", [](Type self) { return self.getTypeID(); });

  createFamily<Attribute>(ir, "Attribute", "Constant data on an op.", "cast_from_type")
      .staticMethod(
          "parse",
          [](StringRef text, DefaultContext context) {
            return parseText<Attribute>(
                *context, text, "Unable to parse attribute",
                [&](StringRef clean) { return parseAttribute(clean, context.get()); });
          },
          nb::arg("asm"), contextArg())
      .property("type",
                [](Attribute self) -> Type {
                  auto typed = dyn_cast<TypedAttr>(self);
                  return typed ? typed.getType() : NoneType::get(self.getContext());
                })
      .property("typeid", [](Attribute self) { return self.getTypeID(); })
      .method("get_named", [](Attribute self, StringRef name) { return wrapNamed(name, self); });

  Class::create<Named>(ir, "NamedAttribute", {.doc = "An attribute with its name."})
      .property("name", [](Self<Named> self) { return nb::borrow<nb::str>(self->name); })
      .property("attr", [](Self<Named> self) { return *unwrap<Attribute>(self->attribute); })
      .method("__repr__", [](Self<Named> self) {
        return nb::str("NamedAttribute({}={!s})").format(self->name, self->attribute);
      });
}

} // namespace keel
