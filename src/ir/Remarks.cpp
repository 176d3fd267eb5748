// Optimisation remarks. MLIR's engine filters them; what it lets through is numbered here, and goes
// to a callback, a file or the diagnostics.

#include "context/Boundary.h"
#include "ir/Bindings.h"
#include "ir/Uniqued.h"
#include "python/Bytes.h"

#include "mlir/IR/Remarks.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Remarks/RemarkSerializer.h"
#include "llvm/Support/SaveAndRestore.h"

#include <mutex>

using namespace mlir;
using namespace nanobind::literals;
using remark::RemarkKind;

namespace keel {
namespace {

enum class Policy { All, Final };
enum class Format { Yaml, Bitstream };

/// MLIR's remarks borrow their names, so this copy gets them from the context.
class NumberedRemark : public remark::detail::Remark {
public:
  NumberedRemark(const Remark &emitted, uint64_t id) : Remark(emitted), id(id) {
    for (StringRef *name : {&functionName, &categoryName, &subCategoryName, &remarkName})
      *name = StringAttr::get(loc.getContext(), *name).getValue();
    args.insert(args.begin(), Arg("RemarkId", id));
  }

  RemarkKind kind() const { return remarkKind; }
  uint64_t id;
};

struct RemarkObject {
  static constexpr auto pythonName = nb::detail::const_name("mlir.ir.Remark");

  nb::object context;
  std::unique_ptr<NumberedRemark> remark;

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(context.ptr());
    return 0;
  }
};

/// Where the remarks of a context go, between enable_remarks and finalize_remarks.
class RemarkSink : public Context::State {
public:
  struct Settings {
    Policy policy = Policy::All;
    Format format = Format::Yaml;
    bool asDiagnostics = false;
    nb::object callback, file;
  };

  /// A file gets its remarks also if nobody has finalized them.
  ~RemarkSink() override {
    if (!settings.file)
      return;
    settings.asDiagnostics = false;
    Boundary::cleanUp([&] {
      releasePostponed();
      writeFile(std::exchange(settings.file, {}));
    });
  }

  void enable(Context &context, Settings chosen, const remark::RemarkCategories &categories) {
    settings = std::move(chosen);
    count = 0;
    if (settings.file) {
      using llvm::remarks::Format;
      serializer = llvm::cantFail(llvm::remarks::createRemarkSerializer(
          settings.format == keel::Format::Yaml ? Format::YAML : Format::Bitstream, stream));
    }
    std::ignore = remark::enableOptimizationRemarks(*context.get(), /*streamer=*/nullptr,
                                                    std::make_unique<Receiver>(*this), categories);
  }

  void finalize(Context &context) {
    Boundary call(context);
    if (activeCallbacks)
      throwRuntimeError("remarks cannot be finalized while their callback runs");
    context.get()->setRemarkEngine(nullptr);
    // Whatever a callback raises, remarks are off afterwards.
    auto switchOff = llvm::scope_exit([&] { Settings dropped = std::exchange(settings, {}); });
    call.finish(call.run([&] { releasePostponed(); }), "The remarks cannot be finalized");
    if (settings.file)
      writeFile(std::exchange(settings.file, {}));
  }

  bool isBusy() const { return activeCallbacks || settings.callback || settings.file; }

  int traverse(visitproc visit, void *arg) override {
    Py_VISIT(settings.callback.ptr());
    return 0;
  }
  void clear() override { nb::object dropped = std::move(settings.callback); }

private:
  struct Receiver final : remark::detail::RemarkEmittingPolicyBase {
    explicit Receiver(RemarkSink &sink) : sink(sink) {}
    void reportRemark(const remark::detail::Remark &emitted) override { sink.receive(emitted); }
    void finalize() override {}
    RemarkSink &sink;
  };

  void receive(const remark::detail::Remark &emitted) {
    NumberedRemark numbered(emitted, ++count);
    if (settings.policy == Policy::All)
      return deliver(numbered);
    std::lock_guard lock(mutex);
    auto intern = [&](StringRef text) {
      return StringAttr::get(emitted.getLocation().getContext(), text);
    };
    postponed.insert_or_assign({emitted.getLocation(), intern(numbered.getRemarkName()),
                                intern(numbered.getCombinedCategoryName())},
                               std::move(numbered));
  }

  void releasePostponed() {
    for (const auto &[key, last] : postponed.takeVector())
      deliver(last);
  }

  void deliver(const NumberedRemark &numbered) {
    if (serializer) {
      std::lock_guard lock(mutex);
      serializer->emit(numbered.generateRemark());
    }
    if (settings.asDiagnostics)
      emitRemark(numbered.getLocation(), numbered.getMsg());
    if (settings.callback)
      Boundary::callBack([&] {
        llvm::SaveAndRestore active(activeCallbacks, activeCallbacks + 1);
        nb::object callback = settings.callback;
        RemarkObject payload{contextObject(Context::of(numbered.getLocation().getContext())).object,
                             std::make_unique<NumberedRemark>(numbered)};
        invoke(callback, {instantiate(classOf<RemarkObject>, std::move(payload))});
      });
  }

  void writeFile(const nb::object &file) {
    serializer->finalize();
    serializer.reset();
    std::string bytes = std::exchange(serialized, {});
    file.attr("write_bytes")(toBytes(bytes));
  }

  Settings settings;
  std::atomic<uint64_t> count = 0;
  unsigned activeCallbacks = 0;

  /// Passes emit from any thread.
  std::mutex mutex;
  /// The last remark of each place, name and category.
  llvm::MapVector<std::tuple<Location, StringAttr, StringAttr>, NumberedRemark> postponed;
  std::string serialized;
  llvm::raw_string_ostream stream{serialized};
  std::unique_ptr<llvm::remarks::RemarkSerializer> serializer;
};

std::string checkFilter(StringRef pattern, StringRef argument) {
  if (std::string error; !pattern.empty() && !llvm::Regex(pattern).isValid(error))
    throwValueError("{0} is not a regular expression: {1}", argument, error);
  return pattern.str();
}

/// An absolute pathlib.Path of a file that has just been emptied.
nb::object createFile(nb::handle name) {
  nb::object path = nb::module_::import_("pathlib").attr("Path")(name).attr("absolute")();
  try {
    path.attr("write_bytes")(nb::bytes(""));
  } catch (const nb::python_error &error) {
    if (!error.matches(PyExc_OSError))
      throw;
    throwValueError("output_file cannot be written: {0}", nb::str(error.value()).c_str());
  }
  return path;
}

using Path = Annotated<"str | os.PathLike[str]">;
using Callback = Annotated<"collections.abc.Callable[[mlir.ir.Remark], object]">;

void enableRemarks(Context &self, Policy policy, const Path &file, Format format, StringRef all,
                   StringRef passed, StringRef missed, StringRef analysis, StringRef failed,
                   const Callback &callback, std::optional<bool> asDiagnostics) {
  remark::RemarkCategories categories{
      checkFilter(all, "all_filter"), checkFilter(passed, "passed_filter"),
      checkFilter(missed, "missed_filter"), checkFilter(analysis, "analysis_filter"),
      checkFilter(failed, "failed_filter")};
  bool hasFile = !file.object.is_none(), hasCallback = !callback.object.is_none();
  if (hasFile && hasCallback)
    throwValueError("output_file and callback cannot both be given");
  if (hasCallback && !PyCallable_Check(callback.object.ptr()))
    throwWrongType("callback", "callable", callback.object);
  auto checkOff = [&] {
    if (self.get()->getRemarkEngine() || self.state<RemarkSink>().isBusy())
      throwValueError("remarks are enabled already; call finalize_remarks() first");
  };
  checkOff();
  RemarkSink::Settings settings{policy, format, asDiagnostics.value_or(!hasFile && !hasCallback),
                                hasCallback ? callback.object : nb::object(),
                                hasFile ? createFile(file.object) : nb::object()};
  checkOff();
  self.state<RemarkSink>().enable(self, std::move(settings), categories);
}

bool emitRemarkAt(Location location, RemarkKind kind, StringRef name, StringRef category,
                  StringRef subCategory, StringRef function, StringRef message,
                  const std::vector<std::pair<std::string, std::string>> &arguments) {
  // In the order of RemarkKind, after the unknown one.
  constexpr std::array starters{remark::passed, remark::missed, remark::failed, remark::analysis};
  if (kind == RemarkKind::RemarkUnknown)
    return false;
  Boundary call(Context::of(location.getContext()));
  bool reported = call.run([&] {
    auto inFlight = starters[llvm::to_underlying(kind) - 1](
        location, remark::RemarkOpts{name, category, subCategory, function});
    if (!message.empty())
      inFlight << message;
    for (const auto &[key, value] : arguments)
      inFlight << remark::detail::Remark::Arg(key, value);
    return static_cast<bool>(inFlight);
  });
  call.finish(!call.crash(), "The remark cannot be emitted");
  return reported;
}

template <auto getter>
auto read(Self<RemarkObject> self) {
  return std::invoke(getter, *self->remark);
}

void bindRemarkClass(nb::module_ &ir) {
  Class::create<RemarkObject>(ir, "Remark", {.doc = "What a callback of enable_remarks receives."})
      .property("kind", read<&NumberedRemark::kind>)
      .property("remark_id", read<&NumberedRemark::id>)
      .property("remark_name", read<&NumberedRemark::getRemarkName>)
      .property("category_name", read<&NumberedRemark::getCategoryName>)
      .property("full_category_name", read<&NumberedRemark::getCombinedCategoryName>)
      .property("function_name", read<&NumberedRemark::getFunction>)
      .property("location", read<&NumberedRemark::getLocation>)
      .property("message", read<&NumberedRemark::getMsg>, "All of it, on one line.")
      .method("__str__", read<&NumberedRemark::getMsg>)
      .property("args", [](Self<RemarkObject> self) {
        SmallVector<std::pair<StringRef, StringRef>> pairs;
        for (const auto &argument : self->remark->getArgs())
          pairs.emplace_back(argument.key, argument.val);
        return pairs;
      });
}

} // namespace

void bindRemarks(nb::module_ &ir) {
  nb::enum_<RemarkKind>(ir, "RemarkKind")
      .value("UNKNOWN", RemarkKind::RemarkUnknown)
      .value("PASSED", RemarkKind::RemarkPassed)
      .value("MISSED", RemarkKind::RemarkMissed)
      .value("FAILURE", RemarkKind::RemarkFailure)
      .value("ANALYSIS", RemarkKind::RemarkAnalysis);
  nb::enum_<Policy>(ir, "RemarkPolicy", "FINAL keeps the last of a kind until finalize_remarks.")
      .value("ALL", Policy::All)
      .value("FINAL", Policy::Final);
  nb::enum_<Format>(ir, "RemarkFormat")
      .value("YAML", Format::Yaml)
      .value("BITSTREAM", Format::Bitstream);
  bindRemarkClass(ir);

  contextClass()
      .def("enable_remarks", enableRemarks, nb::kw_only(), "policy"_a = Policy::All,
           "output_file"_a = nb::none(), "format"_a = Format::Yaml, "all_filter"_a = "",
           "passed_filter"_a = "", "missed_filter"_a = "", "analysis_filter"_a = "",
           "failed_filter"_a = "", "callback"_a = nb::none(),
           "print_as_emit_remarks"_a = nb::none(),
           "Reports the remarks whose whole category matches a filter: to the file, to the "
           "callback, or else as diagnostics.")
      .def(
          "finalize_remarks", [](Context &self) { self.state<RemarkSink>().finalize(self); },
          "Reports what was held back, writes the file, and switches remarks off.")
      .def_prop_ro("remarks_enabled",
                   [](Context &self) { return self.get()->getRemarkEngine() != nullptr; });

  Class(familyClass<Location>)
      .method("emit_remark", emitRemarkAt, "kind"_a, "remark_name"_a, nb::kw_only(),
              "category"_a = "", "sub_category"_a = "", "function_name"_a = "", "message"_a = "",
              "args"_a = nb::list(), "Returns whether the context's filters let it through.");
}

} // namespace keel
