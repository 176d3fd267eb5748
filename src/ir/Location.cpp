// ir.Location.

#include "context/Boundary.h"
#include "context/Nesting.h"
#include "ir/Bindings.h"
#include "ir/Defaults.h"

using namespace mlir;

namespace keel {
namespace {

using Locations = llvm::SmallVector<Location>;

Location withinLimit(Location location) {
  checkNesting(LocationAttr(location));
  return location;
}

template <typename Kind>
Kind expect(Location location, StringRef kind) {
  auto found = dyn_cast<Kind>(location);
  if (!found)
    throwValueError("{0} is not a {1} location", location, kind);
  return found;
}

template <typename Kind>
bool isKind(Location location) {
  return isa<Kind>(location);
}

template <unsigned (FileLineColRange::*get)() const>
int64_t coordinate(Location location) {
  auto range = dyn_cast<FileLineColRange>(location);
  return range ? static_cast<int64_t>((range.*get)()) : -1;
}

void addConstructors(Class &cls) {
  cls.staticMethod(
         "unknown",
         [](DefaultContext context) -> Location { return UnknownLoc::get(context.get()); },
         contextArg())
      .staticMethod(
          "file",
          [](StringRef file, unsigned line, unsigned column, DefaultContext context) -> Location {
            return FileLineColLoc::get(context.get(), file, line, column);
          },
          nb::arg("filename"), nb::arg("line"), nb::arg("col"), contextArg())
      .staticMethod(
          "file",
          [](StringRef file, unsigned line, unsigned column, unsigned endLine, unsigned endColumn,
             DefaultContext context) -> Location {
            return FileLineColRange::get(context.get(), file, line, column, endLine, endColumn);
          },
          nb::arg("filename"), nb::arg("start_line"), nb::arg("start_col"), nb::arg("end_line"),
          nb::arg("end_col"), contextArg())
      .staticMethod(
          "name",
          [](StringRef name, std::optional<Location> child, DefaultContext given) {
            Context &context = child ? given.orThatOf(child->getContext()) : *given;
            auto text = StringAttr::get(context.get(), name);
            return child ? withinLimit(NameLoc::get(text, context.own(*child, "childLoc")))
                         : Location(NameLoc::get(text));
          },
          nb::arg("name"), nb::arg("childLoc") = nb::none(), contextArg())
      .staticMethod(
          "callsite",
          [](Location callee, const Locations &frames, DefaultContext given) {
            if (frames.empty())
              throwValueError("No caller frames provided");
            Context &context = given.orThatOf(callee.getContext());
            context.ownAll(frames, "a frame");
            return withinLimit(CallSiteLoc::get(context.own(callee, "callee"), frames));
          },
          nb::arg("callee"), nb::arg("frames"), contextArg())
      .staticMethod(
          "fused",
          [](const Locations &parts, std::optional<Attribute> metadata, DefaultContext given) {
            Context &context = parts.empty() ? *given : given.orThatOf(parts[0].getContext());
            context.ownAll(parts, "a location");
            if (metadata)
              context.own(*metadata, "metadata");
            return withinLimit(FusedLoc::get(parts, metadata.value_or(nullptr), context.get()));
          },
          nb::arg("locations"), nb::arg("metadata") = nb::none(), contextArg())
      .staticMethod(
          "from_attr",
          [](Attribute attribute, DefaultContext given) -> Location {
            auto location = dyn_cast<LocationAttr>(attribute);
            if (!location)
              throwValueError("attribute {0} is not a location", attribute);
            return given.orThatOf(attribute.getContext()).own(location, "attribute");
          },
          nb::arg("attribute"), contextArg());
}

void addAccessors(Class &cls) {
  cls.property("attr", [](Location self) -> Attribute { return LocationAttr(self); })
      .method("is_a_file", isKind<FileLineColRange>)
      .property("filename",
                [](Location self) {
                  return expect<FileLineColRange>(self, "file").getFilename().getValue();
                })
      .property("start_line", coordinate<&FileLineColRange::getStartLine>)
      .property("start_col", coordinate<&FileLineColRange::getStartColumn>)
      .property("end_line", coordinate<&FileLineColRange::getEndLine>)
      .property("end_col", coordinate<&FileLineColRange::getEndColumn>)
      .method("is_a_name", isKind<NameLoc>)
      .property("name_str",
                [](Location self) { return expect<NameLoc>(self, "name").getName().getValue(); })
      .property("child_loc",
                [](Location self) { return expect<NameLoc>(self, "name").getChildLoc(); })
      .method("is_a_callsite", isKind<CallSiteLoc>)
      .property("callee",
                [](Location self) { return expect<CallSiteLoc>(self, "call site").getCallee(); })
      .property("caller",
                [](Location self) { return expect<CallSiteLoc>(self, "call site").getCaller(); })
      .method("is_a_fused", isKind<FusedLoc>)
      .property("locations", [](Location self) {
        auto fused = dyn_cast<FusedLoc>(self);
        return fused ? Locations(fused.getLocations()) : Locations();
      });
}

} // namespace

void bindLocation(nb::module_ &ir) {
  Class cls = createFamily<Location>(ir, "Location", "Where a piece of IR came from.");
  addConstructors(cls);
  addAccessors(cls);
  cls.method("__enter__",
             [](nb::handle self) {
               auto location = fromPython<Location>(self, "self", "a Location");
               enterDefault(Context::of(location.getContext()), DefaultKind::Location, self);
               return SelfObject{nb::borrow(self)};
             })
      .method(
          "__exit__",
          [](nb::handle self, nb::handle type, nb::handle, nb::handle) { exitDefault(self, type); },
          nb::arg("exc_type").none(), nb::arg("exc_value").none(), nb::arg("traceback").none())
      .staticProperty(
          "current", []()->Annotated<"mlir.ir.Location | None"> {
            const nb::object &current = currentDefaults().location;
            return {current ? current : nb::none()};
          })
      .method(
          "emit_error",
          [](Location self, StringRef message) {
            Boundary call(Context::of(self.getContext()));
            call.emitError(self) << message;
            call.finish();
          },
          nb::arg("message"), "Sends an error to the context's diagnostic handlers.");
}

} // namespace keel
