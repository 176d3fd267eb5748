// mlir-pygen: writes the Python modules of a dialect from its ODS definition.

#include "Names.h"
#include "Read.h"
#include "Write.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/TableGen/Error.h"

#include <set>

using namespace llvm;
using namespace keel::pygen;

namespace {

struct Options {
  cl::OptionCategory category{"Options"};
  cl::list<std::string> inputs{cl::Positional, cl::OneOrMore, cl::desc("FILE.td..."),
                               cl::cat(category)};
  cl::opt<std::string> dialect{"dialect", cl::value_desc("name"),
                               cl::desc("The dialect whose ops to bind, if there is a choice"),
                               cl::cat(category)};
  cl::opt<std::string> extension{"extension", cl::value_desc("name"),
                                 cl::desc("Bind ops that extend a dialect of mlir.dialects"),
                                 cl::cat(category)};
  cl::opt<std::string> output{"o", cl::init("."), cl::value_desc("dir"),
                              cl::desc("The folder to write to"), cl::cat(category)};
  cl::list<std::string> includeDirs{"I", cl::Prefix, cl::value_desc("dir"),
                                    cl::desc("A folder to search for included files"),
                                    cl::cat(category)};
  cl::opt<bool> noPublicModule{"no-public-module", cl::desc("Write only the two _gen modules"),
                               cl::cat(category)};
  cl::opt<bool> noDefinition{"no-definition", cl::desc("Leave out what registers the dialect"),
                             cl::cat(category)};
  cl::opt<bool> printDefinition{"print-definition",
                                cl::desc("Print the definition as JSON, and write no file"),
                                cl::cat(category)};
  cl::opt<std::string> plugin{"plugin", cl::value_desc("FILE.cpp"),
                              cl::desc("Write a plug-in's modules, and to this file their C++"),
                              cl::cat(category)};
  cl::list<std::string> headers{
      "header", cl::value_desc("FILE.h"),
      cl::desc("A header that declares the plug-in's types or attributes"), cl::cat(category)};
};

} // namespace

/// MLIR's .td files are installed beside this program.
static std::string installedIncludeDir(const char *argv0) {
  static int anchor;
  return (sys::path::parent_path(sys::fs::getMainExecutable(argv0, &anchor)) + "/include").str();
}

static void writeFile(const Twine &path, StringRef text) {
  Error error = writeToOutput(path.str(), [&](raw_ostream &out) {
    out << text;
    return Error::success();
  });
  if (error)
    PrintFatalError("cannot write " + toString(std::move(error)));
}

static bool isHandWritten(const Twine &path) {
  auto buffer = MemoryBuffer::getFile(path);
  return buffer && !(*buffer)->getBuffer().starts_with(banner.rtrim());
}

static Dialect readDialect(const Options &options, const char *argv0) {
  Dialect dialect;
  dialect.name = options.dialect;
  bool extends = !options.extension.empty();
  if (options.printDefinition || !(extends || options.noDefinition || !options.plugin.empty()))
    dialect.definition.emplace();
  if (!options.headers.empty())
    dialect.kinds.emplace();

  std::vector<std::string> includeDirs(options.includeDirs.begin(), options.includeDirs.end());
  includeDirs.push_back(installedIncludeDir(argv0));
  std::set<std::string> declared;
  for (const std::string &path : options.inputs)
    for (const std::string &name : readFile(path, includeDirs, dialect))
      declared.insert(name);
  if (!declared.contains(dialect.name))
    PrintFatalError(join(options.inputs, ", ") + ": no dialect is called '" + dialect.name +
                    "'; found " + (declared.empty() ? "none" : join(declared, ", ")));

  // Inside a module's name a keyword does no harm.
  dialect.stem =
      pythonName("_" + (extends ? options.extension.getValue() : dialect.name)).substr(1);
  if (extends)
    dialect.extendedModule = "mlir.dialects." + pythonName("_" + dialect.name + "_ops_gen");
  return dialect;
}

int main(int argc, char **argv) {
  Options options;
  cl::HideUnrelatedOptions(options.category);
  cl::ParseCommandLineOptions(argc, argv, "Writes a dialect's Python modules from its .td files\n");
  Dialect dialect = readDialect(options, argv[0]);
  if (options.printDefinition) {
    outs() << definitionText(dialect);
    return 0;
  }

  if (std::error_code error = sys::fs::create_directories(options.output))
    PrintFatalError("cannot create " + options.output + ": " + error.message());
  std::string generated = options.output + "/_" + dialect.stem;
  writeFile(generated + "_ops_gen.py", opsModule(dialect));
  writeFile(generated + "_ops_gen.pyi", stub(dialect, /*withOps=*/true, /*withEnums=*/false));
  writeFile(generated + "_enum_gen.py", enumModule(dialect));
  writeFile(generated + "_enum_gen.pyi", stub(dialect, /*withOps=*/false, /*withEnums=*/true));
  bool isPlugin = !options.plugin.empty();
  if (isPlugin) {
    std::vector<std::string> headers(options.headers.begin(), options.headers.end());
    writeFile(options.plugin, kindsSource(dialect, headers));
    writeFile(generated + "_types_gen.py", kindsModule(dialect, /*isStub=*/false));
    writeFile(generated + "_types_gen.pyi", kindsModule(dialect, /*isStub=*/true));
  }

  std::string exported = options.output + "/" + pythonName(dialect.stem) + ".py";
  if (options.noPublicModule || isHandWritten(exported))
    return 0;
  writeFile(exported, isPlugin ? pluginModule(dialect) : publicModule(dialect));
  if (!isPlugin && !isHandWritten(exported + "i"))
    writeFile(exported + "i", stub(dialect, /*withOps=*/true, /*withEnums=*/true));
  return 0;
}
