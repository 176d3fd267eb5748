// Building an op from lists: Operation.create, and the long form of OpView.__init__ and
// build_generic, which classes written in Python use, mlir-tblgen's among them.

#include "ir/DefaultArguments.h"
#include "ir/FastPath.h"
#include "ods/Bindings.h"
#include "ods/Draft.h"
#include "ods/Inference.h"
#include "ods/Parameters.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel::ods {
namespace {

/// What the `_ODS_*` attributes of a class say.
struct Shape {
  std::pair<unsigned, bool> regions;
  nb::handle operandSegments, resultSegments;
};

struct Parts {
  nb::handle results, operands, attributes, successors, regions, loc, ip;
  /// By default types are inferred if there are no `results` and the op knows how.
  std::optional<bool> inferTypes = std::nullopt;
};

/// An op of each name, whose default properties are quicker to copy than to make.
struct Prototypes : Context::State {
  llvm::DenseMap<OperationName, LooseOp> ops;
};

} // namespace

static OpaqueProperties defaultProperties(Draft &draft, OperationName name) {
  if (!name.isRegistered() || name.getOpPropertyByteSize() == 0)
    return nullptr;
  MLIRContext *context = draft.context.get();
  LooseOp &op = draft.context.state<Prototypes>().ops[name];
  if (!op)
    op.reset(Operation::create(draft.location, name, {}, {}, DictionaryAttr::get(context), nullptr,
                               {}, 0));
  return op->getPropertiesStorage();
}

/// Adds `groups`, which has an item for each of `shapes`, and the attribute with their sizes.
static void addSegments(Draft &draft, nb::handle groups, nb::handle shapes, StringRef argument,
                        StringRef sizesName, void (Draft::*addOne)(nb::handle, StringRef),
                        unsigned (Draft::*addMany)(nb::handle, StringRef)) {
  nb::tuple items = groups.is_none() ? nb::tuple() : itemsOf(groups, argument);
  auto kinds = fromPython<SmallVector<int>>(shapes, "the segment spec", "a sequence of ints");
  if (items.size() != kinds.size())
    throwValueError("{0} must have {1} groups, not {2}", argument, kinds.size(), items.size());
  if (llvm::any_of(draft.attributes, [&](auto each) { return each.getName() == sizesName; }))
    throwValueError("{0} follows from the {1} and cannot be given", sizesName, argument);

  SmallVector<int32_t> sizes;
  for (auto [index, kind] : llvm::enumerate(kinds)) {
    nb::handle item = PyTuple_GET_ITEM(items.ptr(), index);
    if (kind < -1 || kind > 1)
      throwValueError("a segment spec has only 1, 0 and -1, not {0}", kind);
    if (kind != 1 && item.is_none()) {
      sizes.push_back(0);
    } else if (kind == -1) {
      sizes.push_back((draft.*addMany)(item, argument));
    } else {
      (draft.*addOne)(item, argument);
      sizes.push_back(1);
    }
  }
  draft.attributes.emplace_back(sizesName, DenseI32ArrayAttr::get(draft.context.get(), sizes));
}

static void addRegions(Draft &draft, nb::handle count, std::pair<unsigned, bool> shape) {
  auto [minimum, isExact] = shape;
  if (count.is_none() && minimum == 0)
    return;
  draft.addRegions(count.is_none() ? nb::int_(minimum) : count, "regions");
  if (draft.numRegions < minimum || (isExact && draft.numRegions > minimum))
    throwValueError("regions must be {0} {1}, not {2}", isExact ? "exactly" : "at least", minimum,
                    draft.numRegions);
}

static OpRef buildGeneric(StringRef name, const Shape &shape, const Parts &parts) {
  Draft draft(parts.loc, parts.ip, {parts.operands, parts.results, parts.successors});
  Recipe recipe{draft.context.operationName(name)};
  recipe.properties = defaultProperties(draft, recipe.name);
  addRegions(draft, parts.regions, shape.regions);
  if (!parts.attributes.is_none())
    draft.addAttributes(parts.attributes);
  if (!parts.successors.is_none())
    draft.addSuccessors(parts.successors, "successors");

  if (!shape.operandSegments.is_none())
    addSegments(draft, parts.operands, shape.operandSegments, "operands", operandSizesName,
                &Draft::addOperand, &Draft::addOperands);
  else if (!parts.operands.is_none())
    draft.addOperands(parts.operands, "operands");

  if (parts.inferTypes.value_or(parts.results.is_none() && infersResultTypes(recipe.name))) {
    recipe.infer = true;
    recipe.spec = loadSpec(name);
    draft.types.resize(recipe.spec ? recipe.spec->results.numFixed : 0);
  } else if (!shape.resultSegments.is_none()) {
    addSegments(draft, parts.results, shape.resultSegments, "results", resultSizesName,
                &Draft::addType, &Draft::addTypes);
  } else if (!parts.results.is_none()) {
    draft.addTypes(parts.results, "results");
  }
  return draft.create(recipe);
}

static AsOperation create(StringRef name, nb::handle results, nb::handle operands,
                          nb::handle attributes, nb::handle successors, nb::handle regions,
                          nb::handle loc, nb::handle ip, bool inferTypes) {
  return {buildGeneric(name, {{0, false}, nb::none(), nb::none()},
                       {results, operands, attributes, successors, regions, loc, ip, inferTypes})};
}

/// Stands in front of `general`, since nanobind takes long to match so many keywords.
static PyObject *createQuickly(PyObject *general, PyObject *const *args, Py_ssize_t count,
                               PyObject *keywords) {
  static const Parameters &parameters = *[] {
    auto *made = new Parameters;
    for (const char *name : {"name", "results", "operands", "attributes", "successors", "regions",
                             "loc", "ip", "infer_type"})
      made->names.push_back(PyUnicode_InternFromString(name));
    made->numPositional = made->names.size();
    made->numRequired = 1;
    return made;
  }();
  return slotBarrier("Operation.create", [&] {
    Arguments given;
    parameters.bind({args, static_cast<size_t>(count), keywords}, given);
    StringRef name;
    if (!nb::try_cast(given[0], name) || !(given[8].is_none() || PyBool_Check(given[8].ptr())))
      return nb::steal(PyObject_Vectorcall(general, args, count, keywords));
    return wrap(create(name, given[1], given[2], given[3], given[4], given[5], given[6], given[7],
                       given[8].is(nb::handle(Py_True))));
  });
}

static void initialize(nb::handle self, StringRef name, std::pair<unsigned, bool> regionSpec,
                       nb::handle operandSegments, nb::handle resultSegments, nb::handle results,
                       nb::handle operands, nb::handle attributes, nb::handle successors,
                       nb::handle regions, nb::handle loc, nb::handle ip) {
  if (!PyObject_TypeCheck(self.ptr(), classes.opView))
    throwWrongType("self", "an OpView", self);
  payloadOf<OpRef>(self) =
      buildGeneric(name, {regionSpec, operandSegments, resultSegments},
                   {results, operands, attributes, successors, regions, loc, ip});
}

static nb::object buildForClass(const nb::type_object &cls, nb::handle results, nb::handle operands,
                                nb::handle attributes, nb::handle successors, nb::handle regions,
                                nb::handle loc, nb::handle ip) {
  nb::object name = cls.attr("OPERATION_NAME");
  nb::object operandSegments = cls.attr("_ODS_OPERAND_SEGMENTS");
  nb::object resultSegments = cls.attr("_ODS_RESULT_SEGMENTS");
  auto regionSpec = fromPython<std::pair<unsigned, bool>>(cls.attr("_ODS_REGIONS"), "_ODS_REGIONS",
                                                          "a count and a bool");
  OpRef op = buildGeneric(fromPython<StringRef>(name, "OPERATION_NAME", "a str"),
                          {regionSpec, operandSegments, resultSegments},
                          {results, operands, attributes, successors, regions, loc, ip});
  return wrap(AsOperation{std::move(op)});
}

#define KEEL_PARTS_SIGNATURE(regions)                                                              \
  "results: collections.abc.Iterable[typing.Any] | None = None, "                                  \
  "operands: collections.abc.Iterable[typing.Any] | None = None, "                                 \
  "attributes: collections.abc.Mapping[str, mlir.ir.Attribute] | None = None, "                    \
  "successors: collections.abc.Iterable[mlir.ir.Block] | None = None, "                            \
  "regions: int | None = " regions ", loc: mlir.ir.Location | None = None, "                       \
  "ip: mlir.ir.InsertionPoint | bool | None = None"

void bindGenericBuilders() {
  auto optional = [](const char *name) { return nb::arg(name).none() = nb::none(); };
  Class(classes.operation)
      .staticMethod("create", create, "name"_a, optional("results"), optional("operands"),
                    optional("attributes"), optional("successors"), "regions"_a.none() = 0,
                    optional("loc"), optional("ip"), "infer_type"_a = false,
                    nb::sig("def create(name: str, " KEEL_PARTS_SIGNATURE(
                        "0") ", infer_type: bool = False) -> mlir.ir.Operation"),
                    "Makes an op of any kind, at `ip` or the current insertion point. With "
                    "`ip=False`, or no insertion point, it is detached.");
  Class operation(classes.operation);
  putInFront<createQuickly>(operation, "create");
  Class(classes.opView)
      .set("_ODS_REGIONS", nb::make_tuple(0, true))
      .set("_ODS_OPERAND_SEGMENTS", nb::none())
      .set("_ODS_RESULT_SEGMENTS", nb::none())
      .method("__init__", initialize, "name"_a, "opRegionSpec"_a, optional("operandSegmentSpecObj"),
              optional("resultSegmentSpecObj"), optional("results"), optional("operands"),
              optional("attributes"), optional("successors"), optional("regions"), optional("loc"),
              optional("ip"),
              nb::sig("def __init__(self, name: str, opRegionSpec: tuple[int, bool], "
                      "operandSegmentSpecObj: collections.abc.Sequence[int] | None = None, "
                      "resultSegmentSpecObj: collections.abc.Sequence[int] | None = "
                      "None, " KEEL_PARTS_SIGNATURE("None") ") -> None"),
              "Builds the op `name`, whose shape the next three arguments give.")
      .classMethod(
          "build_generic", buildForClass, "cls"_a, optional("results"), optional("operands"),
          optional("attributes"), optional("successors"), optional("regions"), optional("loc"),
          optional("ip"),
          nb::sig("def build_generic(cls, " KEEL_PARTS_SIGNATURE("None") ") -> mlir.ir.Operation"),
          "Builds this class's op from lists. Where the op records the sizes of its "
          "groups, `operands` or `results` has one item for each group.");
}

} // namespace keel::ods
