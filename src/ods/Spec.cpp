#include "ods/Spec.h"

#include "builtin/AttributeBuilders.h"

#include "mlir/IR/BuiltinAttributes.h"

using llvm::StringRef;

namespace keel::ods {
namespace {

/// The fields of a tuple, in order.
class Row {
public:
  Row(nb::handle row, size_t size) : fields(fromPython<nb::tuple>(row, "a row", "a tuple")) {
    if (fields.size() != size)
      throwValueError("a row has {0} fields, not {1}", fields.size(), size);
  }

  nb::handle next() { return PyTuple_GET_ITEM(fields.ptr(), position++); }
  StringRef text() { return textOf(next()); }
  bool flag() { return fromPython<bool>(next(), "a field", "a bool"); }
  nb::handle string() {
    nb::handle field = next();
    textOf(field);
    return field;
  }

  template <typename Enum>
  Enum choice(llvm::ArrayRef<StringRef> names) {
    StringRef given = text();
    const StringRef *found = llvm::find(names, given);
    if (found == names.end())
      throwValueError("a row has the unknown word '{0}'", given);
    return static_cast<Enum>(found - names.begin());
  }

  static StringRef textOf(nb::handle field) {
    return fromPython<StringRef>(field, "a field", "a str");
  }

private:
  nb::tuple fields;
  size_t position = 0;
};

} // namespace

static llvm::StringMap<const OpSpec *> &specsByName() {
  static auto *specs = new llvm::StringMap<const OpSpec *>;
  return *specs;
}

static Member readMember(nb::handle fields, StringRef dialect) {
  Row row(fields, 8);
  Member member{};
  member.kind = row.choice<Kind>(kindWords);
  member.arity = row.choice<Arity>(arityWords);
  for (StringRef *field : {&member.name, &member.classParameter, &member.functionParameter,
                           &member.hint, &member.detail, &member.typeKinds})
    *field = row.text();
  if (member.kind == Kind::Attribute || member.kind == Kind::Property) {
    if (member.name.empty())
      throwValueError("an attribute has no name");
    member.builder = &attributeBuilder(member.detail);
    member.dialectBuilder = &attributeBuilder((dialect + "." + member.detail).str());
  }
  return member;
}

static void readSource(const OpSpec &spec, Member &result) {
  StringRef text = result.detail;
  if (text == "first operand") {
    result.source = Source::FirstOperand;
  } else if (text == "definition" || text == "inferred") {
    result.source = text == "inferred" ? Source::Inferred : Source::Definition;
  } else if (result.detail.consume_front("type ")) {
    result.source = Source::Text;
  } else if (text.consume_front("member ") && !text.getAsInteger(10, result.related) &&
             result.related < spec.members.size()) {
    result.source = Source::Member;
  } else {
    throwValueError("a result of {0} has the unknown source '{1}'", spec.name, result.detail);
  }
}

static void linkSizes(OpSpec &spec, Member &nested) {
  Member *sizes = llvm::find_if(spec.members, [&](const Member &each) {
    return each.kind == Kind::Attribute && each.name == nested.detail;
  });
  if (sizes == spec.members.end())
    throwValueError("{0} has no attribute '{1}' for the sizes of '{2}'", spec.name, nested.detail,
                    nested.name);
  sizes->holdsSizes = true;
  nested.related = sizes - spec.members.begin();
}

static void linkMembers(OpSpec &spec) {
  for (Member &member : spec.members) {
    if (member.kind == Kind::Operand || member.kind == Kind::Result) {
      Groups &groups = member.kind == Kind::Operand ? spec.operands : spec.results;
      member.position = groups.numFixed + groups.numVariable;
      ++(member.isVariableLength() ? groups.numVariable : groups.numFixed);
    } else if (member.kind == Kind::Region) {
      member.position = spec.numFixedRegions;
      spec.hasVariadicRegions |= member.isVariableLength();
      spec.numFixedRegions += !member.isVariableLength();
    }
    if (member.kind == Kind::Result &&
        (spec.inference == Inference::Sources ||
         (spec.inference == Inference::None && !member.detail.empty())))
      readSource(spec, member);
    if (member.kind == Kind::Operand && member.arity == Arity::Nested)
      linkSizes(spec, member);
  }
}

using Order = std::array<std::vector<size_t>, 3>;

static Order usualOrder(const OpSpec &spec) {
  Order order;
  for (auto [index, member] : llvm::enumerate(spec.members))
    if (isParameter(member, spec.inference))
      order[isKeyword(member) ? 2 : 0].push_back(index);
  return order;
}

static Order readOrder(const OpSpec &spec, nb::handle parameters) {
  auto [positional, required, optional] =
      fromPython<std::tuple<std::vector<size_t>, std::vector<size_t>, std::vector<size_t>>>(
          parameters, "parameters", "three tuples of numbers");
  Order given{positional, required, optional}, usual = usualOrder(spec);
  auto flat = [](Order &order) {
    return llvm::to_vector(llvm::concat<size_t>(order[0], order[1], order[2]));
  };
  if (auto all = flat(given), wanted = flat(usual); !std::ranges::is_permutation(all, wanted))
    throwValueError("parameters must name each parameter of {0} once", spec.name);
  return given;
}

static void listParameters(OpSpec &spec, const Order &order) {
  auto intern = [](StringRef name) {
    PyObject *text = toPython(name).release().ptr();
    PyUnicode_InternInPlace(&text);
    return text;
  };
  auto add = [&](StringRef inClass, StringRef inFunction) {
    PyObject *name = intern(inClass);
    spec.classParameters.names.push_back(name);
    spec.functionParameters.names.push_back(inFunction == inClass ? name : intern(inFunction));
    return spec.classParameters.names.size() - 1;
  };

  for (const std::vector<size_t> &group : order)
    for (size_t index : group) {
      Member &member = spec.members[index];
      member.parameter = add(member.classParameter, member.functionParameter);
    }
  for (Parameters *parameters : {&spec.classParameters, &spec.functionParameters}) {
    parameters->numPositional = order[0].size();
    parameters->numRequired = order[0].size() + order[1].size();
  }
  if (spec.inference != Inference::None)
    add("results", "results");
  add("loc", "loc");
  add("ip", "ip");
}

static const OpSpec &readSpec(nb::handle fields, nb::handle parameters) {
  static unsigned count = 0;
  Row row(fields, 8);
  auto spec = std::make_unique<OpSpec>();
  spec->nameObject = row.next();
  spec->name = Row::textOf(spec->nameObject);
  spec->className = row.string();
  spec->functionName = row.string();
  spec->inference = row.choice<Inference>(inferenceWords);
  spec->operands.segmented = row.flag();
  spec->results.segmented = row.flag();
  for (nb::handle member : fromPython<nb::tuple>(row.next(), "the members", "a tuple"))
    spec->members.push_back(readMember(member, spec->name.split('.').first));
  spec->doc = row.string();
  linkMembers(*spec);
  listParameters(*spec, parameters.is_none() ? usualOrder(*spec) : readOrder(*spec, parameters));

  // The spec points into the row's strings.
  fields.inc_ref();
  spec->id = count++;
  return *spec.release();
}

const OpSpec &OpSpec::read(nb::handle row) {
  const OpSpec &spec = readSpec(row, nb::none());
  return *(specsByName()[spec.name] = &spec);
}

const OpSpec &OpSpec::intern(nb::handle row, nb::handle parameters) {
  static auto &specs = *new llvm::StringMap<const OpSpec *>;
  std::string key = nb::repr(nb::make_tuple(row, parameters)).c_str();
  const OpSpec *known = specs.lookup(key);
  return known ? *known : *(specs[key] = &readSpec(row, parameters));
}

const OpSpec *OpSpec::find(StringRef name) { return specsByName().lookup(name); }

[[gnu::noinline]] static std::optional<Span>
locateSegment(mlir::Attribute attribute, unsigned numGroups, unsigned position, unsigned total) {
  auto array = llvm::dyn_cast_if_present<mlir::DenseI32ArrayAttr>(attribute);
  if (!array || array.size() != numGroups)
    return std::nullopt;
  Span span{};
  int64_t sum = 0;
  for (auto [index, size] : llvm::enumerate(array.asArrayRef())) {
    if (size < 0)
      return std::nullopt;
    if (index == position)
      span = {static_cast<unsigned>(sum), static_cast<unsigned>(size)};
    sum += size;
  }
  return sum == total ? std::optional(span) : std::nullopt;
}

[[gnu::noinline]] static std::optional<Span>
locateAmongVariable(const OpSpec &spec, const Member &member, mlir::Operation *op, unsigned total) {
  const Groups &groups = spec.groupsOf(member.kind);
  if (groups.segmented) {
    std::optional<Span> span = locateSegment(
        op->getAttr(member.kind == Kind::Operand ? operandSizesName : resultSizesName),
        groups.numFixed + groups.numVariable, member.position, total);
    return span && (member.isVariableLength() || span->size == 1) ? span : std::nullopt;
  }
  if (total < groups.numFixed || (total - groups.numFixed) % groups.numVariable)
    return std::nullopt;
  unsigned shared = (total - groups.numFixed) / groups.numVariable;
  Span span{0, member.isVariableLength() ? shared : 1};
  for (const Member *earlier = spec.members.begin(); earlier != &member; ++earlier)
    if (earlier->kind == member.kind)
      span.start += earlier->isVariableLength() ? shared : 1;
  return span;
}

std::optional<Span> OpSpec::locate(const Member &member, mlir::Operation *op,
                                   std::optional<unsigned> count) const {
  bool isOperand = member.kind == Kind::Operand;
  unsigned total = count.value_or(isOperand ? op->getNumOperands() : op->getNumResults());
  if (const Groups &groups = groupsOf(member.kind); groups.segmented || groups.numVariable)
    return locateAmongVariable(*this, member, op, total);
  return member.position < total ? std::optional(Span{member.position, 1}) : std::nullopt;
}

} // namespace keel::ods
