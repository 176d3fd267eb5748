#include "jit/bindings/Storage.h"

#include "jit/export/Export.h"
#include "jit/export/Names.h"
#include "jit/lowering/Constants.h"
#include "jit/runtime/WithoutGil.h"
#include "jit/saving/Files.h"
#include "jit/saving/Format.h"

using llvm::StringRef;

namespace keel::jit {
namespace {

template <typename Work>
auto withoutGil(Work work) {
  WithoutGil released;
  return work();
}

nb::object fileName(StringRef path) {
  return stealOrThrow(PyUnicode_DecodeFSDefaultAndSize(path.data(), path.size()));
}

/// `failure` opens the message, which Python ends with the cause and the file's name.
void checkFileAccess(std::error_code error, StringRef failure, const Path &path) {
  if (!error)
    return;
  nb::object raised = nb::handle(PyExc_OSError)(
      error.value(), Text{(failure + ": " + error.message()).str()}, fileName(path.native()));
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
  throw nb::python_error();
}

void checkPath(const Path &path) {
  if (!path.has_filename())
    throwValueError("path must name a file, but is '{0}'", path.native());
}

/// One who takes the export for source code would lose the file of that name.
void checkObjectPath(const Path &path) {
  checkPath(path);
  std::string suffix = path.extension();
  if (llvm::is_contained({".h", ".hpp", ".c", ".cc", ".cpp", ".cxx", ".a", ".so"},
                         StringRef(suffix)))
    throwValueError("path is that of the object file, and cannot end in {0}", suffix);
}

struct Contents {
  const Path &path;
  llvm::ArrayRef<StringRef> pieces;
};

/// Replaces none of the files before all have been written.
void write(llvm::ArrayRef<Contents> files, StringRef failure) {
  std::vector<PendingFile> pending(files.size());
  for (auto [file, each] : llvm::zip(files, pending))
    checkFileAccess(withoutGil([&] { return each.write(file.path, file.pieces); }), failure,
                    file.path);
  for (auto [file, each] : llvm::zip(files, pending))
    checkFileAccess(withoutGil([&] { return each.commit(); }), failure, file.path);
}

Program read(std::unique_ptr<llvm::MemoryBuffer> file, const llvm::Twine &subject) {
  llvm::Expected<Program> program = withoutGil([&] { return readProgram(std::move(file)); });
  if (!program)
    throwValueError("{0} {1}", subject.str(), llvm::toString(program.takeError()));
  return std::move(*program);
}

} // namespace

void saveProgram(const Program &program, const Path &path) {
  checkPath(path);
  StoredForm form = withoutGil([&] { return StoredForm(program); });
  write({{path, form.pieces()}}, "Kernels.save: cannot write to path");
}

Program loadProgram(const Path &path) {
  auto file = withoutGil([&] { return readFile(path); });
  checkFileAccess(file.getError(), "load: cannot read path", path);
  return read(std::move(*file), "'" + path.native() + "'");
}

nb::tuple pickleState(const Compilation &compilation) {
  const Settings &settings = compilation.getSettings();
  for (const std::string &symbol : compilation.getProgram().code.supplied)
    if (settings.imports.findInSymbols(symbol))
      throwTypeError("cannot pickle kernels that get '{0}' from symbols, since an address means "
                     "nothing in another process. Use shared_libs, or save them and give load the "
                     "symbols",
                     Imports::declaredName(symbol));

  StoredForm form = withoutGil([&] { return StoredForm(compilation.getProgram()); });
  size_t size = llvm::sum_of(llvm::map_range(form.pieces(), std::mem_fn(&StringRef::size)));
  nb::object stored = stealOrThrow(PyBytes_FromStringAndSize(nullptr, size));
  char *next = PyBytes_AS_STRING(stored.ptr());
  for (StringRef piece : form.pieces())
    next = llvm::copy(piece, next);
  nb::list libraries;
  for (const std::string &path : settings.imports.libraryPaths())
    libraries.append(fileName(path));
  return nb::make_tuple(stored, libraries, settings.givenThreads);
}

Program unpickleProgram(const nb::bytes &stored) {
  auto copy = allocateConstant(stored.size());
  std::copy_n(stored.c_str(), stored.size(), copy->getBufferStart());
  return read(std::move(copy), "the pickle");
}

std::string exportTo(const Compilation &compilation, size_t function, const Path &path,
                     const std::optional<std::string> &givenName, const std::string &cpu) {
  const Program &program = compilation.getProgram();
  const Signature &signature = program.signatures[function];
  checkObjectPath(path);
  std::string name =
      givenName.value_or(functionNameLike(path.stem().native() + "_" + signature.name));
  if (StringRef problem = problemOfFunctionName(name); !problem.empty())
    throwValueError("name is '{0}', which {1}", name, problem);
  if (!isKnownCpu(cpu))
    throwValueError("cpu is '{0}', which is neither 'native' nor LLVM's name for a processor of "
                    "this machine's architecture",
                    cpu);
  if (StringRef type = typeWithoutCForm(signature); !type.empty())
    throwTypeError("the function has the type {0}, which has no form in C", type);

  Exported exported;
  compilation.lowerAgain(
      {.target = scheduleTargetOf(cpu)}, "Cannot export the function", [&](Lowered lowered) {
        return exportFunction(std::move(lowered), function, name, cpu, program.code.supplied)
            .moveInto(exported);
      });
  write({{path, StringRef(exported.object)},
         {Path(path).replace_extension(".h"), StringRef(exported.header)}},
        "Function.export: cannot write to path, or to the header beside it");
  return name;
}

} // namespace keel::jit
