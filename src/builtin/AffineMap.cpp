// ir.AffineMap, ir.IntegerSet and their lists.

#include "builtin/Affine.h"
#include "builtin/Arguments.h"
#include "builtin/Bindings.h"
#include "builtin/Concrete.h"
#include "builtin/Sequence.h"
#include "context/Nesting.h"
#include "context/UniquerCache.h"

#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

/// The payload of a class that only holds a tuple of Python objects.
template <Literal Name>
struct Record {
  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(fields.ptr());
    return 0;
  }

  static Class create(nb::handle scope, const char *doc) {
    Class created = Class::create<Record>(scope, Name.text, {.doc = doc});
    cls = created.pointer();
    return created;
  }

  static inline PyTypeObject *cls = nullptr;
  nb::tuple fields;
};

} // namespace
} // namespace keel

template <keel::Literal Class>
struct nanobind::detail::type_caster<keel::Record<Class>> {
  NB_TYPE_CASTER(keel::Record<Class>, keel::qualifiedName<Class>)

  bool from_python(handle source, uint32_t, cleanup_list *) noexcept {
    if (!Py_IS_TYPE(source.ptr(), Value::cls))
      return false;
    value = keel::payloadOf<Value>(source);
    return true;
  }

  static handle from_cpp(const Value &record, rv_policy, cleanup_list *) noexcept {
    return keel::slotBarrier("", [&] { return keel::instantiate(Value::cls, record); });
  }
};

namespace keel {
namespace {

template <Literal Name, typename Element>
struct List {
  using Self = Record<Name>;
  using Item = nb::typed<nb::object, Element>;

  template <typename Range>
  static Self of(const Range &elements) {
    auto objects = llvm::map_to_vector<6>(elements, [](auto &each) { return toPython(each); });
    auto tuple = nb::borrow<nb::tuple>(stealOrThrow(PyTuple_New(objects.size())));
    for (auto [position, object] : llvm::enumerate(objects))
      PyTuple_SET_ITEM(tuple.ptr(), position, object.release().ptr());
    return {std::move(tuple)};
  }

  static size_t size(const Self &self) { return self.fields.size(); }
  static Item item(const Self &self, size_t position) { return nb::borrow(self.fields[position]); }
  static Self collect(const Self &, ArrayRef<Item> items) { return of(items); }

  static void bind(nb::module_ &ir, const char *doc, const char *iteratorName) {
    Class cls = Self::create(ir, doc);
    addSequence<List>(cls, ir, iteratorName)
        .method(
            "__add__",
            [](const Self &self, const Self &other) -> nb::typed<nb::list, Element> {
              return nb::list(self.fields + other.fields);
            },
            nb::is_operator());
  }
};

using Constraint = Record<"IntegerSetConstraint">;
using ExprList = List<"AffineExprList", AffineExpr>;
using ConstraintList = List<"IntegerSetConstraintList", Constraint>;
using Positions = SmallVector<int64_t, 6>;
using Expressions = IterableOf<AffineExpr>;

/// Checks the expressions of a new map or set.
void checkExpressions(ArrayRef<AffineExpr> expressions, int64_t dims, int64_t symbols) {
  checkInputsInRange(expressions, checkInputCount(dims, "the number of dimensions"),
                     checkInputCount(symbols, "the number of symbols"));
  for (AffineExpr expression : expressions)
    checkNesting(expression);
}

AffineMap getMap(int64_t dims, int64_t symbols, const Expressions &exprs, DefaultContext context) {
  Parts<AffineExpr> results(exprs, "exprs");
  Context &owner = contextFor(context, results);
  owner.ownAll(results, "exprs");
  auto matches = [&](AffineMap map) {
    return map.getNumDims() == dims && map.getNumSymbols() == symbols &&
           map.getResults() == ArrayRef<AffineExpr>(results);
  };
  return recentOr<AffineMap>(owner, {dims, symbols, sampleOfList(results)}, matches, [&] {
    checkExpressions(results, dims, symbols);
    return AffineMap::get(dims, symbols, results, owner.get());
  });
}

AffineMap getMinorIdentity(int64_t dims, int64_t results, DefaultContext context) {
  if (checkInputCount(results, "n_results") > checkInputCount(dims, "n_dims"))
    throwValueError("n_results is {0}, more than the {1} dimensions", results, dims);
  return AffineMap::getMinorIdentityMap(dims, results, context.get());
}

AffineMap getPermutation(const Positions &permutation, DefaultContext context) {
  llvm::SmallBitVector seen(checkInputCount(permutation.size(), "the length of permutation"));
  for (int64_t position : permutation) {
    if (size_t(position) >= seen.size() || seen.test(position))
      throwRuntimeError("permutation must hold each of 0 to {0} once", seen.size() - 1);
    seen.set(position);
  }
  return permutation.empty() ? AffineMap::get(context.get())
                             : AffineMap::getPermutationMap(permutation, context.get());
}

AffineMap getSubmap(AffineMap self, const Positions &positions) {
  for (int64_t position : positions)
    if (size_t(position) >= self.getNumResults())
      throwValueError("position {0} is out of range for {1} results", position,
                      self.getNumResults());
  return self.getSubMap(llvm::to_vector_of<unsigned>(positions));
}

unsigned properPart(AffineMap self, int64_t count) {
  if (size_t(count) >= self.getNumResults())
    throwValueError("n_results must be below the map's {0} results, not {1}", self.getNumResults(),
                    count);
  return count;
}

AffineMap replaceInMap(AffineMap self, AffineExpr expr, AffineExpr replacement, int64_t dims,
                       int64_t symbols) {
  Context &context = Context::of(self.getContext());
  context.own(expr, "expr");
  context.own(replacement, "replacement");
  auto results = llvm::map_to_vector(self.getResults(), [&](AffineExpr result) {
    return simplifying([&] { return result.replace(expr, replacement); });
  });
  checkExpressions(results, dims, symbols);
  return AffineMap::get(dims, symbols, results, context.get());
}

SmallVector<AffineMap> compressSymbols(const IterableOf<AffineMap> &given, DefaultContext context) {
  Parts<AffineMap> maps(given, "maps");
  contextFor(context, maps).ownAll(maps, "a map");
  for (AffineMap map : maps)
    if (map.getNumDims() != maps[0].getNumDims() || map.getNumSymbols() != maps[0].getNumSymbols())
      throwValueError("{0} and {1} have different dimensions or symbols", maps[0], map);
  return simplifying([&] { return compressUnusedSymbols(maps); });
}

void bindMap(nb::module_ &ir) {
  ExprList::bind(ir, "The results of an affine map.", "AffineExprIterator");
  createFamily<AffineMap>(ir, "AffineMap", "A list of expressions of dimensions and symbols.")
      .staticMethod("get", getMap, "dim_count"_a, "symbol_count"_a, "exprs"_a, contextArg())
      .staticMethod(
          "get_constant",
          [](int64_t value, DefaultContext context) {
            return AffineMap::getConstantMap(value, context.get());
          },
          "value"_a, contextArg())
      .staticMethod(
          "get_empty", [](DefaultContext context) { return AffineMap::get(context.get()); },
          contextArg())
      .staticMethod(
          "get_identity",
          [](int64_t dims, DefaultContext context) {
            return AffineMap::getMultiDimIdentityMap(checkInputCount(dims, "n_dims"),
                                                     context.get());
          },
          "n_dims"_a, contextArg())
      .staticMethod("get_minor_identity", getMinorIdentity, "n_dims"_a, "n_results"_a, contextArg())
      .staticMethod("get_permutation", getPermutation, "permutation"_a, contextArg())
      .staticMethod("compress_unused_symbols", compressSymbols, "maps"_a, contextArg())
      .method("get_submap", getSubmap, "result_positions"_a)
      .method(
          "get_major_submap",
          [](AffineMap self, int64_t count) {
            return self.getSliceMap(0, properPart(self, count));
          },
          "n_results"_a)
      .method(
          "get_minor_submap",
          [](AffineMap self, int64_t count) {
            return self.getSliceMap(self.getNumResults() - properPart(self, count), count);
          },
          "n_results"_a)
      .method("replace", replaceInMap, "expr"_a, "replacement"_a, "n_result_dims"_a,
              "n_result_syms"_a)
      .property("is_permutation", [](AffineMap self) { return self.isPermutation(); })
      .property("is_projected_permutation",
                [](AffineMap self) { return self.isProjectedPermutation(); })
      .property("n_dims", [](AffineMap self) { return self.getNumDims(); })
      .property("n_symbols", [](AffineMap self) { return self.getNumSymbols(); })
      .property("n_inputs", [](AffineMap self) { return self.getNumInputs(); })
      .property("results", [](AffineMap self) { return ExprList::of(self.getResults()); });
}

IntegerSet getSet(int64_t dims, int64_t symbols, const Expressions &exprs,
                  const SmallVector<bool, 8> &isEquality, DefaultContext context) {
  Parts<AffineExpr> constraints(exprs, "exprs");
  if (constraints.size() != isEquality.size())
    throwValueError("there are {0} exprs but {1} eq_flags", constraints.size(), isEquality.size());
  if (constraints.empty())
    throwValueError("exprs must not be empty");
  contextFor(context, constraints).ownAll(constraints, "exprs");
  checkExpressions(constraints, dims, symbols);
  return IntegerSet::get(dims, symbols, constraints, isEquality);
}

IntegerSet replaceInSet(IntegerSet self, const Expressions &dimExprs,
                        const Expressions &symbolExprs, int64_t dims, int64_t symbols) {
  auto replacements = [&](nb::handle given, StringRef argument, size_t expected) {
    Parts<AffineExpr> parts(given, argument);
    if (parts.size() != expected)
      throwValueError("{0} must have {1} entries, not {2}", argument, expected, parts.size());
    Context::of(self.getContext()).ownAll(parts, argument);
    return parts;
  };
  auto forDims = replacements(dimExprs, "dim_exprs", self.getNumDims());
  auto forSymbols = replacements(symbolExprs, "symbol_exprs", self.getNumSymbols());
  auto constraints = llvm::map_to_vector(self.getConstraints(), [&](AffineExpr constraint) {
    return simplifying([&] { return constraint.replaceDimsAndSymbols(forDims, forSymbols); });
  });
  checkExpressions(constraints, dims, symbols);
  return IntegerSet::get(dims, symbols, constraints, self.getEqFlags());
}

ConstraintList::Self constraintsOf(IntegerSet self) {
  SmallVector<Constraint> constraints;
  for (auto [expression, isEquality] : llvm::zip_equal(self.getConstraints(), self.getEqFlags()))
    constraints.push_back({nb::make_tuple(wrap(expression), isEquality)});
  return ConstraintList::of(constraints);
}

void bindSet(nb::module_ &ir) {
  Constraint::create(ir, "The constraint `expr == 0` or `expr >= 0`.")
      .property("expr", [](const Constraint &self) { return *unwrap<AffineExpr>(self.fields[0]); })
      .property("is_eq", [](const Constraint &self) { return nb::cast<bool>(self.fields[1]); });
  ConstraintList::bind(ir, "The constraints of an integer set.", "IntegerSetConstraintIterator");
  createFamily<IntegerSet>(ir, "IntegerSet", "The points that satisfy some affine constraints.")
      .staticMethod("get", getSet, "num_dims"_a, "num_symbols"_a, "exprs"_a, "eq_flags"_a,
                    contextArg())
      .staticMethod(
          "get_empty",
          [](int64_t dims, int64_t symbols, DefaultContext context) {
            checkExpressions({}, dims, symbols);
            return IntegerSet::getEmptySet(dims, symbols, context.get());
          },
          "num_dims"_a, "num_symbols"_a, contextArg())
      .method("get_replaced", replaceInSet, "dim_exprs"_a, "symbol_exprs"_a, "num_result_dims"_a,
              "num_result_symbols"_a)
      .property("is_canonical_empty", [](IntegerSet self) { return self.isEmptyIntegerSet(); })
      .property("n_dims", [](IntegerSet self) { return self.getNumDims(); })
      .property("n_symbols", [](IntegerSet self) { return self.getNumSymbols(); })
      .property("n_inputs", [](IntegerSet self) { return self.getNumInputs(); })
      .property("n_equalities", [](IntegerSet self) { return self.getNumEqualities(); })
      .property("n_inequalities", [](IntegerSet self) { return self.getNumInequalities(); })
      .property("constraints", constraintsOf);
}

} // namespace

void bindAffineMap(nb::module_ &ir) {
  bindMap(ir);
  bindSet(ir);
}

} // namespace keel
