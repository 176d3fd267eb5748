#include "define/Constraint.h"

#include "context/Nesting.h"
#include "define/Callbacks.h"
#include "define/Parametric.h"
#include "ir/Casters.h"

using namespace mlir;

namespace keel::define {

static constexpr int64_t maxVariables = 1024;

MLIRContext *contextOf(Subject subject) {
  return isa<Type>(subject) ? cast<Type>(subject).getContext()
                            : cast<Attribute>(subject).getContext();
}

void Constant::read(nb::handle described, Loader &loader,
                    std::function<Subject(const Datum &, MLIRContext *)> fromCpp,
                    std::function<Subject(nb::handle, Context &)> fromPython) {
  if (described.is_none())
    return;
  if (PyUnicode_Check(described.ptr())) {
    code = std::make_shared<Expression>(asText(described), loader);
    make = [this, fromCpp = std::move(fromCpp)](MLIRContext *context) {
      Datum value = (*code)({context});
      return fromCpp ? fromCpp(value, context) : value.subject();
    };
    return;
  }
  nb::tuple parts = asItems(described);
  make = [factory = loader.keep(parts[0]), fromPython = std::move(fromPython)](MLIRContext *raw) {
    Subject subject;
    askPython(raw, "a definition", [&](Context &context) {
      nb::object value = invoke(factory, {context.object()});
      subject = fromPython ? fromPython(value, context) : fromObject(value, context).subject();
    });
    return subject;
  };
  needsDialect = static_cast<bool>(nb::bool_(parts[1]));
  if (!needsDialect)
    loader.earlyConstants.push_back(this);
}

Subject Constant::get(MLIRContext *context) const {
  if (make && !peek())
    if (Subject subject = make(context))
      made.store(subject.getOpaqueValue(), std::memory_order_release);
  return peek();
}

/// To a constraint from Python, a type is the same as the attribute that holds it.
static Subject unboxed(Subject subject) {
  auto held = dyn_cast_if_present<TypeAttr>(dyn_cast_if_present<Attribute>(subject));
  return held ? Subject(held.getValue()) : subject;
}

void Constraint::read(nb::handle described, Loader &loader, Members members) {
  if (described.is_none())
    return;
  nb::tuple parts = asItems(described);
  if (asText(parts[0]) != "cpp") {
    test = [inner = readTest(described, loader, 0)](Subject subject, Bindings &bindings) {
      return inner(unboxed(subject), bindings);
    };
    return;
  }
  code = std::make_shared<Expression>(asText(parts[1]), loader, members);
  code->require(loader);
  usesPython = code->callsPython();
  test = [this](Subject subject, Bindings &) { return holds({contextOf(subject), subject}); };
}

bool Constraint::acceptsSlowly(Subject subject, Bindings &bindings) const {
  if (!test(subject, bindings))
    return false;
  if (!usesPython && !hasVariables)
    slotOf(subject).store(subject.getOpaqueValue(), std::memory_order_relaxed);
  return true;
}

template <typename Family>
static std::function<bool(Subject, Bindings &)> testOfClass(nb::handle cls) {
  bool (*matches)(Family) = matcherOf<Family>(reinterpret_cast<PyTypeObject *>(cls.ptr()));
  return [matches](Subject subject, Bindings &) {
    return isa<Family>(subject) && (!matches || matches(cast<Family>(subject)));
  };
}

Constraint::Test Constraint::readTest(nb::handle described, Loader &loader, unsigned depth) {
  if (described.is_none())
    return [](Subject, Bindings &) { return true; };
  if (depth > maxNestingDepth)
    throwValueError("a constraint nests more than {0} levels deep", maxNestingDepth);
  nb::tuple parts = asItems(described);
  StringRef kind = asText(parts[0]);
  nb::object first = parts[1];
  auto readAll = [&](nb::handle items) {
    std::vector<Test> tests;
    for (nb::handle item : asItems(items))
      tests.push_back(readTest(item, loader, depth + 1));
    return tests;
  };

  if (kind == "class" && first.is_type())
    return PyType_IsSubtype(reinterpret_cast<PyTypeObject *>(first.ptr()), familyClass<Type>)
               ? testOfClass<Type>(first)
               : testOfClass<Attribute>(first);
  if (kind == "typeid")
    return [id = fromPython<TypeID>(first, "typeid", "a TypeID")](Subject subject, Bindings &) {
      return typeIDOf(subject) == id;
    };
  if (kind == "exactly") {
    auto wanted = std::make_shared<Constant>();
    wanted->read(first, loader);
    isLate = isLate || wanted->isLate();
    return [wanted](Subject subject, Bindings &) {
      return subject == unboxed(wanted->get(contextOf(subject)));
    };
  }
  if (kind == "enum")
    return [cases = loader.enumNamed(asText(first))](Subject subject, Bindings &) {
      return isa<Attribute>(subject) && cases->valueOf(cast<Attribute>(subject));
    };
  if (kind == "has_shape")
    return [sizes = fromPython<std::vector<std::optional<int64_t>>>(
                first, "a shape", "a list of numbers and Any")](Subject subject, Bindings &) {
      auto type = dyn_cast_if_present<ShapedType>(dyn_cast<Type>(subject));
      return type && type.hasRank() &&
             llvm::equal(sizes, type.getShape(), [](std::optional<int64_t> wanted, int64_t size) {
               return wanted.value_or(size) == size;
             });
    };
  if (kind == "python") {
    usesPython = true;
    return [predicate = loader.keep(first)](Subject subject, Bindings &) {
      bool holds = false;
      askPython(contextOf(subject), "a predicate", [&](Context &context) {
        holds = asVerdict(invoke(predicate, {toObject(subject, context)}), predicate);
      });
      return holds;
    };
  }
  if (kind == "all_of")
    return [tests = readAll(first)](Subject subject, Bindings &bindings) {
      return llvm::all_of(tests, [&](const Test &each) { return each(subject, bindings); });
    };
  if (kind == "any_of")
    return [tests = readAll(first)](Subject subject, Bindings &bindings) {
      return llvm::any_of(tests, [&](const Test &each) {
        Bindings tried = bindings;
        return each(subject, tried) && (bindings = tried, true);
      });
    };
  if (kind == "parameters")
    return [tests = readAll(first)](Subject subject, Bindings &bindings) {
      ArrayRef<Attribute> given = parametersOf(subject);
      return given.size() == tests.size() && llvm::all_of(llvm::zip(tests, given), [&](auto pair) {
               return !std::get<1>(pair) || std::get<0>(pair)(unboxed(std::get<1>(pair)), bindings);
             });
    };
  if (kind == "variable" && asNumber(first) >= 0 && asNumber(first) < maxVariables) {
    hasVariables = true;
    // Most uses find it bound, and the rest find the bound's answer remembered.
    auto bound = std::make_shared<Constraint>();
    bound->test = bound->readTest(parts[2], loader, depth + 1);
    isLate = isLate || bound->isLate;
    usesPython = usesPython || bound->usesPython;
    return
        [bound, index = static_cast<size_t>(asNumber(first))](Subject subject, Bindings &bindings) {
          if (index < bindings.size() && bindings[index])
            return bindings[index] == subject;
          if (!bound->accepts(subject, bindings))
            return false;
          bindings.resize(std::max(bindings.size(), index + 1));
          bindings[index] = subject;
          return true;
        };
  }

  Test inner = readTest(first, loader, depth + 1);
  if (kind == "has_elements")
    return [inner](Subject subject, Bindings &bindings) {
      auto type = dyn_cast<Type>(subject);
      if (auto complex = dyn_cast_if_present<ComplexType>(type))
        return inner(complex.getElementType(), bindings);
      return isa_and_present<ShapedType>(type) &&
             inner(cast<ShapedType>(type).getElementType(), bindings);
    };
  if (kind == "has_type")
    return [inner](Subject subject, Bindings &bindings) {
      auto typed = dyn_cast_if_present<TypedAttr>(dyn_cast<Attribute>(subject));
      return typed && inner(typed.getType(), bindings);
    };
  if (kind == "array_of")
    return [inner](Subject subject, Bindings &bindings) {
      auto array = dyn_cast_if_present<ArrayAttr>(dyn_cast<Attribute>(subject));
      return array &&
             llvm::all_of(array, [&](Attribute item) { return inner(unboxed(item), bindings); });
    };
  throwValueError("the definition has the unknown constraint '{0}'", kind);
}

} // namespace keel::define
