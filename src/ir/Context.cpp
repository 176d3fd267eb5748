// The Python classes Context and ThreadPool.

#include "context/ThreadPool.h"
#include "ir/Bindings.h"
#include "ir/DefaultArguments.h"
#include "ir/WithBlock.h"

using namespace mlir;

namespace keel {
namespace {

constexpr const char *capsuleName = "mlir.ir.Context._CAPIPtr";

int traverseContext(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(self));
  return nb::inst_ready(self) ? nb::inst_ptr<Context>(self)->traverse(visit, arg) : 0;
}

int clearContext(PyObject *self) {
  if (nb::inst_ready(self))
    nb::inst_ptr<Context>(self)->clear();
  return 0;
}

Context &initialized(nb::handle self) {
  if (!nb::inst_ready(self))
    throwTypeError("the context was never initialized");
  return *nb::inst_ptr<Context>(self);
}

std::string addressOf(llvm::ThreadPoolInterface &pool) {
  return printed(static_cast<void *>(&pool));
}

/// Held by value, so that a context keeps the threads but not the Python object.
struct SharedPool {
  std::shared_ptr<ThreadPool> pool = std::make_shared<ThreadPool>();
};

void bindThreadPool(nb::module_ &ir) {
  nb::class_<SharedPool>(ir, "ThreadPool", "Threads that several contexts can share.")
      .def(nb::init<>())
      .def("get_max_concurrency",
           [](SharedPool &self) { return self.pool->get().getMaxConcurrency(); })
      .def("_mlir_thread_pool_ptr", [](SharedPool &self) { return addressOf(self.pool->get()); });
}

void bindThreading(nb::class_<Context> &context) {
  context
      .def(
          "enable_multithreading",
          [](Context &self, bool enable) { self.setMultithreaded(enable); }, nb::arg("enable"),
          "Sets whether passes may use several threads.")
      .def(
          "set_thread_pool",
          [](Context &self, SharedPool &shared) {
            self.sharePool(shared.pool);
            self.setMultithreaded(true);
          },
          "Makes the context multithreaded, on the threads of this pool.")
      .def("get_num_threads",
           [](Context &self) {
             return self.isMultithreaded() ? self.threadPool().getMaxConcurrency() : 1;
           })
      .def("_mlir_thread_pool_ptr", [](Context &self) { return addressOf(self.threadPool()); });
}

} // namespace

nb::class_<Context> contextClass() { return nb::borrow<nb::class_<Context>>(nb::type<Context>()); }

void bindContext(nb::module_ &ir) {
  startDefaults();
  bindThreadPool(ir);

  static PyType_Slot slots[] = {
      slot(Py_tp_traverse, traverseContext), slot(Py_tp_clear, clearContext), {}};
  nb::class_<Context> context(ir, "_Context", nb::type_slots(slots),
                              "Owns the dialects, types and attributes that IR is made of.");
  context
      .def("__init__",
           [](nb::pointer_and_handle<Context> self) {
             new (self.p)
                 Context(self.h, new MLIRContext(MLIRContext::Threading::DISABLED), /*owned=*/true);
           })
      .def_static("_get_live_count", Context::liveCount)
      .def("_get_context_again", [](Context &self) { return contextObject(self); })
      .def_prop_ro("_CAPIPtr",
                   [](Context &self) {
                     self.noteSharedWithC();
                     return makeCapsule(self.get(), capsuleName);
                   })
      .def_static("_CAPICreate",
                  [](nb::handle capsule) {
                    auto *foreign =
                        static_cast<MLIRContext *>(capsulePointer(capsule, capsuleName));
                    return ContextObject{Context::wrapForeign(foreign, /*takeOwnership=*/true)};
                  })
      .def_prop_ro_static(
          "current",
          [](nb::handle) -> std::optional<ContextObject> {
            if (Context *current = currentContext())
              return contextObject(*current);
            return std::nullopt;
          },
          "The innermost context that this thread or task has entered, or None.")
      .def_prop_rw(
          "allow_unregistered_dialects",
          [](Context &self) { return self.get()->allowsUnregisteredDialects(); },
          [](Context &self, bool allow) { self.get()->allowUnregisteredDialects(allow); },
          "Whether ops, types and attributes of unknown dialects are accepted.")
      .def(
          "is_registered_operation",
          [](Context &self, StringRef name) {
            if (self.hasAllDialects)
              self.loadDialectOf(name);
            return self.get()->isOperationRegistered(name);
          },
          nb::arg("operation_name"))
      .def(
          "is_dialect_loaded",
          [](Context &self, StringRef name) {
            MLIRContext *loader = self.get();
            return (self.hasAllDialects ? loader->getOrLoadDialect(name)
                                        : loader->getLoadedDialect(name)) != nullptr;
          },
          nb::arg("dialect_name"))
      .def_rw("_has_all_dialects", &Context::hasAllDialects)
      .def("load_all_available_dialects", &Context::loadAllDialects,
           "Loads every registered dialect now. Otherwise each loads on first use.");
  bindThreading(context);
  Class cls(reinterpret_cast<PyTypeObject *>(context.ptr()));
  addWithBlock<"Context", DefaultKind::Context, initialized>(cls);
}

} // namespace keel
