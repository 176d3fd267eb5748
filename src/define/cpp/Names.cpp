#include "define/cpp/Compiler.h"

#include "define/Callbacks.h"
#include "define/Parametric.h"
#include "define/cpp/Library.h"

#include "mlir/IR/BuiltinTypes.h"

using namespace mlir;

namespace keel::define {
namespace {

/// MLIR identifies an interface by its C++ name.
struct InterfaceIDs : detail::FallbackTypeIDResolver {
  using FallbackTypeIDResolver::registerImplicitTypeID;
};

bool declares(Subject subject, StringRef trait) {
  const Parametric *model = Parametric::of(subject);
  return model && llvm::is_contained(model->traits, trait);
}

Code testCode(std::function<bool(Subject)> test, const Code &object) {
  return [test = std::move(test), object](Frame &frame) {
    Datum value = object(frame);
    return value.is<Undefined>() ? value : Datum(value.subject() && test(value.subject()));
  };
}

} // namespace

Code Compiler::callPython(nb::handle function, Arguments given) {
  result.usesPython = true;
  return [function, given = std::move(given)](Frame &frame) {
    List values;
    for (const Code &argument : given)
      values.push_back(argument(frame));
    Datum answer;
    if (llvm::none_of(values, std::mem_fn(&Datum::is<Undefined>)))
      askPython(frame.context, "a predicate", [&](Context &context) {
        nb::list objects = nb::cast<nb::list>(toObject(values, context));
        answer = fromObject(function(*objects), context);
      });
    return answer;
  };
}

Code Compiler::callSupplied(StringRef name, StringRef what, Arguments given) {
  for (StringRef key : {name, lastName(name)})
    if (nb::handle function = loader.supplied(key))
      return callPython(function, std::move(given));
  // `get` alone would not say which.
  throw Unsupported((name.ends_with("::get") ? name : lastName(name)).str(),
                    ("it needs the C++ " + what + " " + name).str());
}

/// The library's name for a class, or "" if it has none or the definition has a class of that name.
std::string Compiler::inLibrary(StringRef cppName) const {
  nb::tuple known = loader.dialect.entry("classes").items(cppName);
  if (!known.empty() &&
      asText(known[1]).drop_front().split('.').first == loader.dialect.text("name"))
    return "";
  std::string qualified = loader.dialect.text("namespace") + "::" + cppName.str();
  if (findBuiltinClass(cppName))
    return cppName.str();
  return findBuiltinClass(qualified) && !loader.dialect.entry("classes").has(qualified) ? qualified
                                                                                        : "";
}

Code Compiler::placeholder(StringRef name) const {
  if (name == "$_self")
    return [](Frame &frame) { return frame.self; };
  if (name == "$_op")
    return [](Frame &frame) { return Datum(frame.op); };
  if (name == "$_builder" || name == "$_ctxt")
    return [](Frame &frame) { return Datum(frame.context); };
  if (Code code = members ? members(name.drop_front(), /*isAccessor=*/false) : nullptr)
    return code;
  throw Unsupported("", ("nothing here is called " + name).str());
}

Code Compiler::variable(StringRef name) {
  for (auto [known, place] : llvm::reverse(locals))
    if (known == name)
      return [place](Frame &frame) { return frame.locals[place]; };
  if (name == "true" || name == "false")
    return constantCode(name == "true");
  if (name == "nullptr" || name == "nullopt")
    return constantCode(nullptr);
  if (name == "this")
    return placeholder("$_op");
  if (name == "ShapedType::kDynamic")
    return constantCode(ShapedType::kDynamic);

  auto [scope, symbol] = name.rsplit("::");
  if (std::string key = symbol.empty() ? "" : loader.resolve("enums", scope); !key.empty())
    if (std::optional<uint64_t> value = loader.enumNamed(key)->valueOfSymbol(symbol))
      return constantCode(*value);
  return callSupplied(name, "constant", {});
}

Code Compiler::isInstance(StringRef cppClass, const Code &object) {
  if (const BuiltinClass *builtin = findBuiltinClass(inLibrary(cppClass)))
    return testCode(builtin->matches, object);
  std::string key = loader.resolve("classes", cppClass);
  if (key.empty())
    return callSupplied(cppClass, "class", {object});

  nb::tuple known = loader.dialect.entry("classes").items(key);
  StringRef kind = asText(known[0]);
  std::string name = asText(known[1]).str();
  if (kind == "defined")
    return testCode([name](Subject subject) { return isNamed(subject, name); }, object);
  if (kind == "enum")
    return testCode(
        [cases = loader.enumNamed(name)](Subject subject) {
          return isa<Attribute>(subject) && cases->valueOf(cast<Attribute>(subject));
        },
        object);
  return testCode(
      [name, id = InterfaceIDs::registerImplicitTypeID(name)](Subject subject) {
        auto type = dyn_cast<Type>(subject);
        return declares(subject, lastName(name)) ||
               (type ? type.getAbstractType().hasInterface(id)
                     : cast<Attribute>(subject).getAbstractAttribute().hasInterface(id));
      },
      object);
}

Code Compiler::hasTrait(StringRef trait, const Code &object) {
  if (trait == "ValueSemantics")
    return testCode(
        [](Subject subject) {
          return isa<Type>(subject) && cast<Type>(subject).hasTrait<ValueSemantics>();
        },
        object);
  // Only the dialect's own types and attributes can have a trait of its own.
  for (StringRef family : {"types", "attributes"})
    for (nb::handle each : loader.dialect.items(family))
      for (nb::handle declared : Entry(each).items("traits"))
        if (std::string name = Entry(declared).text("name"); name == lastName(trait))
          return testCode([name](Subject subject) { return declares(subject, name); }, object);
  return callSupplied(trait, "trait", {object});
}

/// `given` starts with the context. Null for a class that cannot be made here.
Code Compiler::construct(StringRef cppClass, const Arguments &given) {
  std::string libraryName = inLibrary(cppClass);
  if (const BuiltinClass *builtin = findBuiltinClass(libraryName)) {
    // A namespace is the name of its dialect, but for LLVM's capitals.
    if (loader.context)
      loader.context->get()->getOrLoadDialect(StringRef(libraryName).split("::").first.lower());
    if (builtin->get && given.size() == 1)
      return [get = builtin->get](Frame &frame) { return Datum(get(frame.context)); };
    Function function = findFunction(libraryName + "::get", given.size());
    return function ? applyCode(function, given) : nullptr;
  }
  std::string key = loader.resolve("classes", cppClass);
  if (key.empty() || given.empty())
    return nullptr;
  nb::tuple known = loader.dialect.entry("classes").items(key);
  StringRef kind = asText(known[0]);
  std::string name = asText(known[1]).str();
  Syntax syntax(nb::make_tuple(kind == "enum" ? "enum" : "attribute", known[1]), loader);
  if (syntax.cases && given.size() == 2)
    return [syntax, value = given[1]](Frame &frame) {
      return Datum(syntax.wrap(value(frame), frame.context));
    };

  bool isOwn = StringRef(name).drop_front().split('.').first == loader.dialect.text("name");
  if (kind != "defined" || (!isOwn && given.size() != 1))
    return nullptr;
  return [name, given](Frame &frame) {
    List values;
    for (const Code &argument : llvm::drop_begin(given))
      values.push_back(argument(frame));
    return Datum(buildNamed(name, values, frame.context));
  };
}

/// Null unless the class is one of this dialect's, and has such a parameter.
Code Compiler::parameterOf(StringRef cppClass, StringRef accessor, const Code &object) const {
  std::string key = loader.resolve("classes", cppClass);
  if (key.empty())
    return nullptr;
  std::string name = asText(loader.dialect.entry("classes").items(key)[1]).str();
  for (nb::handle each : loader.dialect.items(name.starts_with('!') ? "types" : "attributes")) {
    if (Entry(each).text("name") != StringRef(name).drop_front())
      continue;
    size_t index = 0;
    for (nb::handle member : Entry(each).items("members")) {
      if (accessorOf(Entry(member).text("name")) == accessor)
        return [=](Frame &frame) {
          Subject subject = object(frame).subject();
          const Parametric *model =
              subject && isNamed(subject, name) ? Parametric::of(subject) : nullptr;
          return model ? model->fields[index].syntax.unwrap(parametersOf(subject)[index]) : Datum();
        };
      ++index;
    }
  }
  return nullptr;
}

std::optional<Compiler::Term> Compiler::callTemplate(StringRef name, ArrayRef<std::string> classes,
                                                     Arguments given) {
  if (classes.empty() || given.empty())
    return std::nullopt;
  if (name == "getType" || name == "getAttr") {
    Code made = construct(classes.front(), given);
    given.erase(given.begin());
    return Term{made ? made : callSupplied(classes.front() + "::get", "function", given)};
  }
  if (given.size() != 1)
    return std::nullopt;
  Code object = given.front();
  if (name == "hasTrait")
    return Term{hasTrait(classes.front(), object)};
  if (name == "static_cast")
    return Term{object};

  std::string ownClass =
      !StringRef(classes.front()).contains("::") && inLibrary(classes.front()) == classes.front()
          ? ""
          : classes.front();
  if (name == "cast" || name == "cast_or_null" || name == "cast_if_present")
    return Term{object, ownClass};
  bool isTest = name.starts_with("isa") || name == "hasPromiseOrImplementsInterface";
  if (!isTest && !name.starts_with("dyn_cast"))
    return std::nullopt;
  Arguments tests;
  for (const std::string &cppClass : classes)
    tests.push_back(isInstance(cppClass, object));
  Code passes = [tests](Frame &frame) {
    return Datum(llvm::any_of(tests, [&](const Code &test) { return test(frame).isTrue(); }));
  };
  if (isTest)
    return Term{passes};
  return Term{[=](Frame &frame) { return passes(frame).isTrue() ? object(frame) : Datum(nullptr); },
              ownClass};
}

Compiler::Term Compiler::call(StringRef name, ArrayRef<std::string> classes, Arguments given) {
  if (std::optional<Term> term = callTemplate(name, classes, given))
    return *term;
  if (name == "SmallVector" && given.size() == 2)
    return {applyCode(findFunction("repeat", 2), given)};
  if (llvm::is_contained({"ArrayRef", "SmallVector", "vector"}, name) && given.size() < 2)
    return {applyCode(
        [](ArrayRef<Datum> items) {
          return items.size() == 1 && items[0].is<List>() ? items[0] : Datum(items);
        },
        given)};
  if (llvm::is_contained({"bool", "int", "unsigned", "int64_t", "StringRef", "APFloat"}, name) &&
      given.size() == 1)
    return {name == "bool"
                ? applyCode([](ArrayRef<Datum> one) { return Datum(one[0].isTrue()); }, given)
                : given[0]};
  if (name.ends_with("::get"))
    if (Code made = construct(name.drop_back(5), given))
      return {made};
  if (Code accessor = members && given.empty() ? members(name, /*isAccessor=*/true) : nullptr)
    return {accessor};

  for (const std::string &qualified :
       {name.str(), loader.dialect.text("namespace") + "::" + name.str()})
    if (Function function =
            StringRef(qualified).contains(':') ? findFunction(qualified, given.size()) : nullptr)
      return {applyCode(function, given)};
  // A function of another project may share a name with one of MLIR's.
  StringRef scope = name.rsplit("::").first;
  bool isOfMlir = !name.contains(':') || scope == "OpTrait::util" || findBuiltinClass(scope);
  if (!loader.supplied(lastName(name)) && isOfMlir) {
    if (Function function = findFunction(lastName(name), given.size()))
      return {applyCode(function, given)};
    // In a trait, the methods of the op need no object.
    if (Function function = members ? findFunction(name, given.size() + 1) : nullptr) {
      given.insert(given.begin(), placeholder("$_op"));
      return {applyCode(function, given)};
    }
  }
  return {callSupplied(name, "function", given)};
}

Compiler::Term Compiler::method(const Term &object, StringRef name, ArrayRef<std::string> classes,
                                Arguments given) {
  given.insert(given.begin(), object.code);
  if (std::optional<Term> term = callTemplate(name, classes, given))
    return *term;
  if (!object.ownClass.empty() && name != "getContext") {
    if (Function function =
            findFunction(inLibrary(object.ownClass) + "::" + name.str(), given.size()))
      return {applyCode(function, given)};
    Code parameter = given.size() == 1 ? parameterOf(object.ownClass, name, object.code) : nullptr;
    return {parameter ? parameter
                      : callSupplied((object.ownClass + "::" + name).str(), "method", given)};
  }
  Function function = findFunction(name, given.size());
  return {function ? applyCode(function, given) : callSupplied(name, "method", given)};
}

} // namespace keel::define
