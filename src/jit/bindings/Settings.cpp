#include "jit/bindings/Settings.h"

#include "jit/runtime/Code.h"
#include "jit/runtime/Pool.h"

namespace keel::jit {
namespace {

unsigned checkedThreads(std::optional<int64_t> threads) {
  if (threads && (*threads < 1 || *threads > maxThreads))
    throwValueError("threads must be from 1 to {0}, not {1}", maxThreads, *threads);
  return threads ? *threads : availableCores();
}

nb::dict copyOfSymbols(nb::handle symbols) {
  nb::dict copy;
  if (symbols.is_none())
    return copy;
  if (!nb::isinstance(symbols, nb::module_::import_("collections.abc").attr("Mapping")))
    throwWrongType("symbols", "a mapping from names to addresses", symbols);
  copy.update(symbols);
  return copy;
}

void *addressOf(llvm::StringRef name, nb::handle value) {
  std::string argument = llvm::formatv("symbols['{0}']", name);
  nb::object number = nb::module_::import_("mlir.jit").attr("_address_in")(value);
  if (number.is_none())
    throwWrongType(argument, "an address, or a function or pointer of ctypes or cffi", value);
  uintptr_t address = 0;
  if (!nb::try_cast(number, address) || address == 0)
    throwValueError("{0} is {1}, which is no address", argument, nb::str(number).c_str());
  return reinterpret_cast<void *>(address); // NOLINT(performance-no-int-to-ptr)
}

llvm::StringMap<void *> addressesIn(const nb::dict &symbols) {
  llvm::StringMap<void *> addresses;
  for (auto [key, value] : symbols) {
    auto name = fromPython<llvm::StringRef>(key, "a key of symbols", "a str");
    if (isRuntimeSymbol(name))
      throwValueError("symbols cannot replace '{0}', which compiled code gets from Keel", name);
    addresses[name] = addressOf(name, value);
  }
  return addresses;
}

bool isPath(nb::handle object) {
  return PyUnicode_Check(object.ptr()) || PyBytes_Check(object.ptr()) ||
         nb::hasattr(object, "__fspath__");
}

/// A pickle may be loaded in another directory. A bare name that is no file is the system's to
/// find.
std::vector<std::string> absolutePaths(nb::handle libraries) {
  if (isPath(libraries))
    throwWrongType("shared_libs", "a sequence of paths", libraries);
  std::vector<std::string> paths;
  for (nb::handle library : itemsOf(libraries, "shared_libs")) {
    Path path = toPath(library, "each of shared_libs");
    if (path.empty())
      throwValueError("shared_libs has an empty path");
    std::error_code ignored;
    bool isFile = path.has_parent_path() || std::filesystem::exists(path, ignored);
    paths.push_back(isFile ? std::filesystem::absolute(path) : path);
  }
  return paths;
}

} // namespace

Path toPath(nb::handle object, llvm::StringRef argument) {
  if (!isPath(object))
    throwWrongType(argument, "a str or an os.PathLike", object);
  nb::bytes encoded(nb::module_::import_("os").attr("fsencode")(object));
  std::string path(encoded.c_str(), encoded.size());
  if (llvm::is_contained(path, '\0'))
    throwValueError("{0} must not hold a null character", argument);
  return path;
}

Settings::Settings(std::optional<int64_t> threads, const SymbolsArgument &given,
                   const PathsArgument &sharedLibs)
    : givenThreads(threads), threads(checkedThreads(threads)), symbols(copyOfSymbols(given.object)),
      imports(addressesIn(symbols), absolutePaths(sharedLibs.object)) {
  if (!imports.loadFailures().empty())
    throwError(PyExc_OSError, llvm::formatv("one of shared_libs cannot be loaded: {0}",
                                            imports.loadFailures()[0]));
}

} // namespace keel::jit
