// Runs a plug-in's entry points, and gives its dialects to every context.

#include "context/AllContexts.h"
#include "context/Boundary.h"
#include "passes/Registration.h"
#include "plugins/Bindings.h"
#include "plugins/Kind.h"
#include "plugins/Library.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"

#include <nanobind/stl/map.h>

#include <map>

using namespace mlir;
using namespace nanobind::literals;

namespace keel::plugins {
namespace {

struct Plugin {
  Library library;
  std::string name = {}, version = {};
  std::vector<std::string> dialects = {};
  DialectRegistry registry = DialectRegistry();
  /// Its code has run in part, and must not run again.
  std::optional<Error> failure = std::nullopt;
};
auto &loaded = *new std::map<const void *, Plugin>;

/// MLIR reports a name that is taken as a fatal error.
void runGuarded(const Library &library, function_ref<void()> code) {
  Boundary call;
  if (!call.run(code))
    library.refuse(*call.crash());
}

/// What the entry point returns, if the plug-in has it.
template <typename Info>
std::optional<Info> ask(Plugin &plugin, StringRef entryPoint) {
  auto *function = plugin.library.find<Info()>(entryPoint);
  if (!function)
    return std::nullopt;
  Info info{};
  runGuarded(plugin.library, [&] {
    info = function();
    if (info.apiVersion == MLIR_PLUGIN_API_VERSION && plugin.name.empty()) {
      plugin.name = StringRef(info.pluginName);
      plugin.version = StringRef(info.pluginVersion);
    }
  });
  if (info.apiVersion != MLIR_PLUGIN_API_VERSION)
    plugin.library.refuse(llvm::formatv("{0} gives the API version {1}, and MLIR has {2}",
                                        entryPoint, info.apiVersion, MLIR_PLUGIN_API_VERSION));
  return info;
}

/// Leaves the registry of new contexts as it is.
void start(Plugin &plugin, const DialectRegistry &known) {
  const Library &library = plugin.library;
  runGuarded(library, [&] {
    for (auto constructor : library.constructors())
      constructor();
  });
  auto dialects = ask<DialectPluginLibraryInfo>(plugin, "mlirGetDialectPluginInfo");
  auto passes = ask<PassPluginLibraryInfo>(plugin, "mlirGetPassPluginInfo");
  if (!dialects && !passes)
    library.refuse("it defines neither mlirGetDialectPluginInfo nor mlirGetPassPluginInfo");
  runGuarded(library, [&] {
    if (dialects)
      dialects->registerDialectRegistryCallbacks(&plugin.registry);
    DialectRegistry together;
    known.appendTo(together);
    plugin.registry.appendTo(together);
    if (passes)
      passes->registerPassRegistryCallbacks();
  });
  for (StringRef name : plugin.registry.getDialectNames())
    if (!known.getDialectAllocator(name))
      plugin.dialects.push_back(name.str());
}

void addToLiveContexts(const Plugin &plugin) {
  for (const nb::object &object : allContexts()) {
    auto &context = nb::cast<Context &>(object);
    if (!context.isOwned() || context.mutex.isOrphaned())
      continue;
    MLIRContext *raw = context.get();
    // The plug-in's code would take a dialect that only has the name for its own.
    auto isTaken = [&](StringRef name) {
      return raw->getLoadedDialect(name) || raw->getDialectRegistry().getDialectAllocator(name);
    };
    if (llvm::any_of(plugin.dialects, isTaken))
      continue;
    Boundary call(context);
    call.finish(call.run([&] { raw->appendDialectRegistry(plugin.registry); }),
                plugin.library.refusal());
  }
}

const Plugin &load(const nb::bytes &path, DialectRegistry &known) {
  Library library(std::string(path.c_str(), path.size()));
  // First, so that a clash of names is the plug-in's failure.
  registerPassesOnce();
  awaitAllContexts();
  auto [entry, isNew] = loaded.try_emplace(library.identity(), Plugin{library});
  Plugin &plugin = entry->second;
  if (isNew) {
    plugin.failure.emplace(PyExc_ImportError, library.refusal() + ": it failed to start before");
    try {
      start(plugin, known);
    } catch (const Error &error) {
      plugin.failure = error;
      throw;
    }
    plugin.failure.reset();
    plugin.registry.appendTo(known);
    addToLiveContexts(plugin);
  }
  if (plugin.failure)
    throw Error(*plugin.failure);
  return plugin;
}

std::map<std::string, const Kind *> kindsOf(const Plugin &plugin, StringRef dialect) {
  std::map<std::string, const Kind *> kinds;
  for (auto *kind = plugin.library.find<const Kind>("keelKinds_" + dialect); kind && kind->name;
       ++kind)
    kinds[kind->name] = kind;
  return kinds;
}

} // namespace
} // namespace keel::plugins

void keel::bindPlugins(nb::module_ &root) {
  using plugins::Plugin;
  nb::module_ module = root.def_submodule("plugins", "C++ dialects and passes of other wheels.");
  bindKinds(module);
  nb::class_<Plugin>(module, "Plugin", "A plug-in that has been loaded.")
      .def_prop_ro(
          "name", [](const Plugin &self) { return Text{self.name}; },
          "The name that its entry point gives.")
      .def_prop_ro(
          "version", [](const Plugin &self) { return Text{self.version}; },
          "The version that its entry point gives.")
      .def_ro("dialects", &Plugin::dialects, "The names of the dialects that it has added.")
      .def("_kinds", plugins::kindsOf, "dialect"_a, nb::rv_policy::reference,
           "The kinds of type and attribute that have classes, by name.")
      .def("__repr__", [](const Plugin &self) {
        return Text{"<Plugin " + self.name + " " + self.version + ">"};
      });
  module.def("load", plugins::load, "path"_a, "registry"_a, nb::rv_policy::reference,
             "Loads a plug-in once, and adds its dialects to `registry` and to live contexts.");
}
