// passmanager.register_pass: Python passes that pipeline text can name.

#include "passes/NamedPasses.h"

#include "context/AllContexts.h"
#include "passes/Bindings.h"
#include "passes/Registration.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

struct NamedPass {
  std::shared_ptr<const PassDescription> description;
  nb::object callable;
};

/// MLIR reads it without the GIL, so it changes only after awaitAllContexts().
auto &namedPasses = *new llvm::StringMap<NamedPass>;

thread_local PassHost *currentHost = nullptr;

std::unique_ptr<Pass> createNamedPass(const NamedPass &named) {
  auto callable = [&named] {
    if (!named.callable)
      throwRuntimeError("registered passes cannot run while the interpreter exits");
    return named.callable;
  };
  return createPythonPass(callable, named.description, currentHost);
}

/// The keyword-only parameters of `callable`.
std::vector<PassKeyword> keywordsOf(nb::handle callable) {
  std::vector<PassKeyword> keywords;
  nb::object signature = nb::module_::import_("inspect").attr("signature")(callable);
  for (nb::handle parameter : signature.attr("parameters").attr("values")()) {
    if (!parameter.attr("kind").is(parameter.attr("KEYWORD_ONLY")))
      continue;
    PassKeyword &keyword = keywords.emplace_back();
    keyword.option = keyword.parameter = nb::cast<std::string>(parameter.attr("name"));
    llvm::replace(keyword.option, '_', '-');
    if (!nb::try_cast(parameter.attr("default"), keyword.defaultValue, /*convert=*/false))
      throwTypeError("the option '{0}' needs a default that is a bool, a float, a str or an int of "
                     "64 bits",
                     keyword.parameter);
  }
  return keywords;
}

std::string summaryOf(nb::handle callable) {
  nb::object doc = nb::module_::import_("inspect").attr("getdoc")(callable);
  return doc.is_none() ? "" : nb::cast<StringRef>(doc).split('\n').first.str();
}

void registerNamedPass(PassDescription description, nb::callable callable, bool replace) {
  std::string name = description.name;
  registerPassesOnce();
  awaitAllContexts();
  bool isKnown = namedPasses.contains(name);
  if (!isKnown && findPass(name))
    throwValueError("name is '{0}', which is one of MLIR's own passes", name);
  if (isKnown && !replace)
    throwValueError("a pass named '{0}' is registered already; give replace=True", name);
  NamedPass &named = namedPasses[name];
  NamedPass replaced = std::exchange(
      named, {std::make_shared<PassDescription>(std::move(description)), std::move(callable)});
  if (!isKnown)
    registerPass([&named] { return createNamedPass(named); });
}

Annotated<"collections.abc.Callable[[_F], _F]">
makeDecorator(const std::string &name, const std::optional<std::string> &opName,
              const std::optional<std::string> &description, bool replace) {
  auto fits = [](char c) { return llvm::isAlnum(c) || StringRef("-_.").contains(c); };
  if (name.empty() || !llvm::all_of(name, fits))
    throwValueError("name must be made of letters, digits, '-', '_' and '.', but is '{0}'", name);
  return {nb::cpp_function([=](nb::callable callable) {
    registerNamedPass({name, name, description ? *description : summaryOf(callable),
                       opName.value_or(""), keywordsOf(callable)},
                      callable, replace);
    return callable;
  })};
}

} // namespace

HostScope::HostScope(PassHost &host) : outer(std::exchange(currentHost, &host)) {}

HostScope::~HostScope() { currentHost = outer; }

const PassDescription *findNamedPass(StringRef name) {
  auto found = namedPasses.find(name);
  return found == namedPasses.end() ? nullptr : found->second.description.get();
}

void bindNamedPasses(nb::module_ &passManager) {
  passManager.def("register_pass", makeDecorator, "name"_a, nb::kw_only(), "op_name"_a = nb::none(),
                  "description"_a = nb::none(), "replace"_a = false,
                  "A decorator that lets pipeline text name `run(op, pass_)`. Its keyword-only "
                  "parameters become the options of the pass.");
  atInterpreterExit([] {
    std::vector<nb::object> dropped;
    for (auto &entry : namedPasses)
      dropped.push_back(std::move(entry.second.callable));
  });
}

} // namespace keel
