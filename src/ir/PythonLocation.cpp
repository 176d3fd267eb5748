#include "ir/PythonLocation.h"

#include "context/Nesting.h"
#include "ir/Bindings.h"

using namespace mlir;

namespace keel {
namespace {

/// Which files count as the user's own, by the start of their path. An inclusion wins.
struct FileFilter {
  llvm::SmallVector<std::string> included, excluded;
  /// Changes with the lists.
  unsigned version = 0;

  bool accepts(StringRef file) const {
    auto matches = [&](const std::string &prefix) { return file.starts_with(prefix); };
    return llvm::any_of(included, matches) || llvm::none_of(excluded, matches);
  }

  void add(llvm::SmallVector<std::string> &to, llvm::SmallVector<std::string> &from,
           const std::string &prefix) {
    llvm::erase(from, prefix);
    if (llvm::is_contained(to, prefix))
      return;
    to.push_back(prefix);
    ++version;
  }
} fileFilter;

/// A frame adds a call site, and ends in a name, a range and its file name.
constexpr size_t maxFrames = maxNestingDepth - 4;
size_t frameLimit = 10;

std::string textOf(PyObject *string) {
  // A file name may hold surrogates, which have no UTF-8 form.
  auto bytes = nb::borrow<nb::bytes>(
      stealOrThrow(PyUnicode_AsEncodedString(string, "utf-8", "surrogateescape")));
  return {bytes.c_str(), bytes.size()};
}

/// The locations of the calls that have built IR in one context.
class CallSites : public Context::State {
public:
  struct Site {
    /// Both are null outside the user's files.
    LocationAttr line, namedRange;
  };

  Site of(PyFrameObject *frame, Context &context) {
    // Each entry keeps its code alive, and a program may make code without end.
    constexpr size_t maxSites = 1 << 13;
    if (filterVersion != fileFilter.version || sites.size() >= maxSites) {
      auto dropped = std::move(sites);
      filterVersion = fileFilter.version;
    }
    nb::object code = nb::steal(reinterpret_cast<PyObject *>(PyFrame_GetCode(frame)));
    std::pair key(code.ptr(), PyFrame_GetLasti(frame));
    if (auto found = sites.find(key); found != sites.end())
      return found->second.site;
    Site site = describe(code, key.second, context);
    sites.try_emplace(key, Entry{code, site});
    return site;
  }

private:
  struct Entry {
    /// Keeps the key's address from being reused.
    nb::object code;
    Site site;
  };

  static Site describe(const nb::object &object, int offset, Context &context) {
    auto *code = reinterpret_cast<PyCodeObject *>(object.ptr());
    std::string path = textOf(code->co_filename), function = textOf(code->co_qualname);
    if (!fileFilter.accepts(path))
      return {};
    int line = 0, column = 0, endLine = 0, endColumn = 0;
    PyCode_Addr2Location(code, offset, &line, &column, &endLine, &endColumn);
    for (int *number : {&line, &column, &endLine, &endColumn})
      *number = std::max(*number, 0);
    auto file = StringAttr::get(context.get(), path);
    return {FileLineColLoc::get(file, line, column + 1),
            NameLoc::get(StringAttr::get(context.get(), function),
                         FileLineColRange::get(file, line, column, endLine, endColumn))};
  }

  llvm::DenseMap<std::pair<PyObject *, int>, Entry> sites;
  unsigned filterVersion = 0;
};

} // namespace

Location pythonLocation(Context &context) {
  auto &sites = context.state<CallSites>();
  SmallVector<Location> frames;
  nb::object frame = nb::borrow(reinterpret_cast<PyObject *>(PyEval_GetFrame()));
  while (frame && (!tracebacks.enabled || frames.size() < frameLimit)) {
    auto *current = reinterpret_cast<PyFrameObject *>(frame.ptr());
    if (CallSites::Site site = sites.of(current, context); site.line) {
      if (!tracebacks.enabled)
        return site.line;
      frames.push_back(site.namedRange);
    }
    frame = nb::steal(reinterpret_cast<PyObject *>(PyFrame_GetBack(current)));
  }
  if (frames.empty())
    return UnknownLoc::get(context.get());
  return frames.size() == 1 ? frames.front()
                            : CallSiteLoc::get(frames.front(), ArrayRef(frames).drop_front());
}

void bindPythonLocation(nb::module_ &ir, nb::class_<Globals> &globals) {
  nb::enum_<OnExplicitAction>(ir, "OnExplicitAction", "Whether loc= counts under loc_tracebacks.")
      .value("USE_EXPLICIT", OnExplicitAction::UseExplicit)
      .value("USE_TRACEBACK", OnExplicitAction::UseTraceback);
  nb::enum_<CurrentLocAction>(ir, "CurrentLocAction",
                              "Whether the names of Location.current go around a traceback.")
      .value("FALLBACK", CurrentLocAction::Fallback)
      .value("NAMELOC_WRAP", CurrentLocAction::NameLocWrap);

  globals.def("loc_tracebacks_enabled", [](Globals &) { return tracebacks.enabled; })
      .def("set_loc_tracebacks_enabled",
           [](Globals &, bool enable) { tracebacks.enabled = enable; })
      .def("traceback_action_on_explicit_loc", [](Globals &) { return tracebacks.onExplicit; })
      .def("set_traceback_action_on_explicit_loc",
           [](Globals &, OnExplicitAction action) { tracebacks.onExplicit = action; })
      .def("traceback_action_on_current_loc", [](Globals &) { return tracebacks.onCurrent; })
      .def("set_traceback_action_on_current_loc",
           [](Globals &, CurrentLocAction action) { tracebacks.onCurrent = action; })
      .def("loc_tracebacks_frame_limit", [](Globals &) { return frameLimit; })
      .def("set_loc_tracebacks_frame_limit",
           [](Globals &, std::optional<int64_t> limit) {
             frameLimit = std::min<size_t>(limit.value_or(maxFrames), maxFrames);
           })
      .def("register_traceback_file_inclusion",
           [](Globals &, const std::string &prefix) {
             fileFilter.add(fileFilter.included, fileFilter.excluded, prefix);
           })
      .def("register_traceback_file_exclusion", [](Globals &, const std::string &prefix) {
        fileFilter.add(fileFilter.excluded, fileFilter.included, prefix);
      });
}

} // namespace keel
