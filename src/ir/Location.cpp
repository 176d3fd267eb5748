// ir.Location and its kinds.

#include "context/Boundary.h"
#include "context/Nesting.h"
#include "context/UniquerCache.h"
#include "ir/Bindings.h"
#include "ir/DefaultArguments.h"
#include "ir/FastPath.h"
#include "ir/WithBlock.h"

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

/// The class of each kind, by its TypeID.
auto &kindClasses = *new llvm::SmallDenseMap<TypeID, PyTypeObject *, 8>;

/// As a result, a location that is known to be of one kind.
template <Literal annotation>
Annotated<annotation> as(Location location) {
  return {wrap(location)};
}

auto unknown(DefaultContext context) {
  return as<"mlir.ir.UnknownLoc">(UnknownLoc::get(context.get()));
}

Location makeName(Context &, StringAttr name, Location child) {
  auto named = NameLoc::get(name, child);
  return isa<FileLineColRange, UnknownLoc>(child) ? Location(named) : withinLimit(named);
}

Location makePlace(Context &, StringAttr file, unsigned line, unsigned column) {
  return FileLineColLoc::get(file, line, column);
}

auto named(StringRef name, std::optional<Location> child, DefaultContext given) {
  Context &context = child ? given.orThatOf(child->getContext()) : *given;
  Location inner =
      child ? context.own(*child, "the child location") : Location(UnknownLoc::get(context.get()));
  return as<"mlir.ir.NameLoc">(remembered<makeName>(context, stringAttr(context, name), inner));
}

/// `file(filename, line, col)`.
nb::object fastPlace(ArrayRef<PyObject *> arguments) {
  StringRef file;
  Context *context = currentContext();
  if (!context || arguments.size() != 3 || !nb::try_cast(nb::handle(arguments[0]), file))
    return {};
  std::optional<int64_t> line = smallInt(arguments[1]), column = smallInt(arguments[2]);
  if (!line || !column || !std::in_range<unsigned>(*line) || !std::in_range<unsigned>(*column))
    return {};
  return wrap(remembered<makePlace>(*context, stringAttr(*context, file), unsigned(*line),
                                    unsigned(*column)));
}

/// `name(name, child)`, for a child that has none of its own.
nb::object fastName(ArrayRef<PyObject *> arguments) {
  StringRef name;
  std::optional<Location> child =
      arguments.size() == 2 ? unwrap<Location>(arguments[1]) : std::nullopt;
  if (!child || !isa<FileLineColRange, UnknownLoc>(*child) ||
      !nb::try_cast(nb::handle(arguments[0]), name))
    return {};
  Context &context = *payloadOf<Uniqued>(arguments[1]).context;
  return wrap(remembered<makeName>(context, stringAttr(context, name), *child));
}

auto callSite(Location callee, const Locations &frames, DefaultContext given) {
  if (frames.empty())
    throwValueError("No caller frames provided");
  Context &context = given.orThatOf(callee.getContext());
  context.ownAll(frames, "a frame");
  return as<"mlir.ir.CallSiteLoc">(
      withinLimit(CallSiteLoc::get(context.own(callee, "callee"), frames)));
}

Location fused(const Locations &parts, std::optional<Attribute> metadata, DefaultContext given) {
  Context &context = parts.empty() ? *given : given.orThatOf(parts[0].getContext());
  context.ownAll(parts, "a location");
  if (metadata)
    context.own(*metadata, "metadata");
  return withinLimit(FusedLoc::get(parts, metadata.value_or(nullptr), context.get()));
}

auto strictlyFused(const Locations &parts, std::optional<Attribute> metadata,
                   DefaultContext given) {
  Location location = fused(parts, metadata, given);
  if (!isa<FusedLoc>(location))
    throwValueError("the locations would collapse to {0}; Location.fused allows that", location);
  return as<"mlir.ir.FusedLoc">(location);
}

void addFileConstructors(Class cls, const char *name) {
  cls.staticMethod(
         name,
         [](StringRef file, unsigned line, unsigned column, DefaultContext given) {
           Context &context = *given;
           return as<"mlir.ir.FileLineColLoc">(
               remembered<makePlace>(context, stringAttr(context, file), line, column));
         },
         nb::arg("filename"), nb::arg("line"), nb::arg("col"), contextArg())
      .staticMethod(
          name,
          [](StringRef file, unsigned line, unsigned column, unsigned endLine, unsigned endColumn,
             DefaultContext context) {
            return as<"mlir.ir.FileLineColLoc">(FileLineColRange::get(
                stringAttr(*context, file), line, column, endLine, endColumn));
          },
          nb::arg("filename"), nb::arg("start_line"), nb::arg("start_col"), nb::arg("end_line"),
          nb::arg("end_col"), contextArg());
}

template <typename Kind>
Class createKind(nb::module_ &ir, const char *name, const char *doc) {
  Class cls = keel::detail::createSubclass<Location>(
      ir, name, {.doc = doc, .typeID = Kind::getTypeID()}, isKind<Kind>, /*mlirName=*/{});
  kindClasses[Kind::getTypeID()] = cls.pointer();
  return cls;
}

/// Their accessors are those of Location, where release 22 has them.
void bindKinds(nb::module_ &ir) {
  createKind<UnknownLoc>(ir, "UnknownLoc", "No place.").staticMethod("get", unknown, contextArg());
  addFileConstructors(
      createKind<FileLineColRange>(ir, "FileLineColLoc", "A place or a range in a file."), "get");
  createKind<NameLoc>(ir, "NameLoc", "A name for another location.")
      .staticMethod("get", named, nb::arg("name"), nb::arg("child_loc") = nb::none(), contextArg());
  createKind<CallSiteLoc>(ir, "CallSiteLoc", "A location, and the calls that led there.")
      .staticMethod("get", callSite, nb::arg("callee"), nb::arg("frames"), contextArg());
  createKind<FusedLoc>(ir, "FusedLoc", "Several locations as one.")
      .staticMethod("get", strictlyFused, nb::arg("locations"), nb::arg("metadata") = nb::none(),
                    contextArg())
      .property("metadata", [](Location self) -> std::optional<Attribute> {
        return expect<FusedLoc>(self, "fused").getMetadata();
      });
}

void addConstructors(Class &cls) {
  addFileConstructors(cls, "file");
  cls.staticMethod("unknown", unknown, contextArg())
      .staticMethod("name", named, nb::arg("name"), nb::arg("childLoc") = nb::none(), contextArg())
      .staticMethod("callsite", callSite, nb::arg("callee"), nb::arg("frames"), contextArg())
      .staticMethod("fused", fused, nb::arg("locations"), nb::arg("metadata") = nb::none(),
                    contextArg())
      .staticMethod(
          "from_attr",
          [](Attribute attribute, DefaultContext given) -> Location {
            auto location = dyn_cast<LocationAttr>(attribute);
            if (!location)
              throwValueError("attribute {0} is not a location", attribute);
            return given.orThatOf(attribute.getContext()).own(location, "attribute");
          },
          nb::arg("attribute"), contextArg());
  addFastPath<fastPlace>(cls, "file");
  addFastPath<fastName>(cls, "name");
}

void addAccessors(Class &cls) {
  cls.property("attr", [](Location self) -> Attribute { return LocationAttr(self); })
      .property("typeid", [](Location self) { return self->getTypeID(); })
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

Context &contextOf(nb::handle self) {
  return Context::of(fromPython<Location>(self, "self", "a Location").getContext());
}

} // namespace

nb::object wrap(Location location) {
  return wrapAs(kindClasses.lookup_or(location->getTypeID(), familyClass<Location>), location);
}

void bindLocation(nb::module_ &ir) {
  Class cls =
      createFamily<Location>(ir, "Location", "Where a piece of IR came from.", "cast_from_loc");
  addConstructors(cls);
  addAccessors(cls);
  addWithBlock<"Location", DefaultKind::Location, contextOf>(cls);
  cls.staticProperty(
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
  bindKinds(ir);
}

} // namespace keel
