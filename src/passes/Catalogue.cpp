// passmanager.list_passes: the registered passes and their options.

#include "passes/Bindings.h"
#include "passes/NamedPasses.h"
#include "passes/Registration.h"
#include "passes/Spelling.h"

#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

struct PassEntry {
  std::string name;
  std::string description;
  bool isPipeline = false;
  std::optional<std::string> opName;
  std::vector<PassOption> options;
};

std::optional<std::string> opNameOf(const PassRegistryEntry &pass, ArrayRef<PassOption> options) {
  std::string required;
  for (const PassOption &option : options)
    if (option.defaultValue.empty() && !option.choices.empty())
      required += option.name + "=" + option.choices.front() + " ";
  OpPassManager scratch;
  auto ignore = [](const Twine &) { return failure(); };
  if (failed(pass.addToPipeline(scratch, StringRef(required).rtrim(), ignore)) || scratch.empty())
    return std::nullopt;
  return std::optional<std::string>(scratch.begin()->getOpName());
}

/// Anything else that names a pass needs a context, and making one does this.
void importPlugins() {
  nb::module_::import_("mlir._mlir_libs._plugins").attr("import_installed")();
}

PassEntry describePass(StringRef name) {
  importPlugins();
  const PassRegistryEntry *found = findPass(name);
  if (!found)
    throwValueError("there is no pass '{0}'. Did you mean '{1}'?", name,
                    nearest(name, passNames()));
  // MLIR's entry does not follow a replacement.
  const PassDescription *python = findNamedPass(name);
  PassEntry entry;
  entry.name = name.str();
  entry.description = python ? python->description : found->getPassDescription().trim().str();
  entry.isPipeline = found == PassPipelineInfo::lookup(name);
  Boundary call;
  bool described = call.run([&] {
    entry.options = optionsOf(name);
    if (!entry.isPipeline)
      entry.opName = opNameOf(*found, entry.options);
  });
  call.finish(described, "cannot describe the pass '" + name + "'");
  return entry;
}

std::vector<PassEntry> listPasses() {
  importPlugins();
  std::vector<PassEntry> entries;
  for (StringRef name : passNames())
    entries.push_back(describePass(name));
  return entries;
}

std::string helpOn(const PassOption &option) {
  std::string text = option.name + "=" + option.defaultValue;
  if (!option.description.empty())
    text += ": " + option.description;
  return option.choices.empty() ? text : text + " (" + llvm::join(option.choices, ", ") + ")";
}

std::string helpOnPass(const PassEntry &pass) {
  std::string text = pass.name + (pass.opName ? " (on " + *pass.opName + ")" : "");
  if (!pass.description.empty())
    text += ": " + pass.description;
  for (const PassOption &option : pass.options)
    text += "\n  " + helpOn(option);
  return text;
}

} // namespace

void bindCatalogue(nb::module_ &passManager) {
  nb::class_<PassOption>(passManager, "PassOptionInfo", "An option of a registered pass.")
      .def_ro("name", &PassOption::name)
      .def_ro("description", &PassOption::description)
      .def_ro("default", &PassOption::defaultValue, "As pipeline text gives it; '' for a list.")
      .def_ro("choices", &PassOption::choices, "The values of an enumeration, or else nothing.")
      .def("__str__", helpOn)
      .def("__repr__", [](const PassOption &self) { return "<PassOptionInfo " + self.name + ">"; });

  nb::class_<PassEntry>(passManager, "PassInfo",
                        "A registered pass or pipeline. str() is its help.")
      .def_ro("name", &PassEntry::name)
      .def_ro("description", &PassEntry::description)
      .def_ro("is_pipeline", &PassEntry::isPipeline, "Whether the name stands for several passes.")
      .def_ro("op_name", &PassEntry::opName, "The one kind of op that the pass runs on, if any.")
      .def_prop_ro(
          "options",
          [](const PassEntry &self) {
            nb::typed<nb::dict, nb::str, PassOption> byName;
            for (const PassOption &option : self.options)
              byName[option.name.c_str()] = toPython(PassOption(option));
            return byName;
          },
          "The options, by name.")
      .def("__str__", helpOnPass)
      .def("__repr__", [](const PassEntry &self) { return "<PassInfo " + self.name + ">"; });

  passManager.def("list_passes", listPasses, "All passes and pipelines, in order of their names.");
  passManager.def("describe_pass", describePass, "name"_a,
                  "The pass or pipeline `name`. Raises ValueError, with the nearest name, if there "
                  "is none.");
}

} // namespace keel
