// Puts the name of the failing call before an Error's message.
//
// nanobind does not tell an exception translator which function threw, and a try block around every
// binding would double the code that it instantiates. So each function's vectorcall pointer goes
// through a trampoline that looks at failures only.

#include "python/Conversions.h"

#include "llvm/ADT/DenseMap.h"

#include <array>
#include <optional>
#include <utility>

namespace keel {
namespace {

struct Member {
  nb::handle scope;
  nb::handle name;
};

llvm::DenseMap<PyObject *, Member> members;

/// What the translator has just seen, for the trampoline that it returns to.
thread_local std::optional<Error> translated;

/// nanobind has one dispatcher for each shape of signature.
constexpr size_t maxDispatchers = 8;
std::array<vectorcallfunc, maxDispatchers> dispatchers;

[[gnu::cold]] void nameFailure(PyObject *function) {
  // A thread's first use of `translated` allocates, and glibc aborts if that fails.
  if (PyErr_ExceptionMatches(PyExc_MemoryError))
    return;
  std::optional<Error> error = std::exchange(translated, std::nullopt);
  if (!error)
    return;
  // A function made after the import has no trampoline, so `error` may be an old one.
  nb::python_error raised;
  nb::object arguments = nb::getattr(raised.value(), "args", nb::none());
  if (raised.traceback().is_valid() || !arguments.equal(nb::make_tuple(error->text())))
    return raised.restore();
  auto [scope, name] = members.lookup(function);
  error->restore(callName(scope, PyUnicode_AsUTF8(name.ptr())));
}

template <size_t index>
PyObject *trampoline(PyObject *function, PyObject *const *args, size_t count, PyObject *keywords) {
  PyObject *result = dispatchers[index](function, args, count, keywords);
  if (LLVM_UNLIKELY(!result))
    slotBarrier("", [&] { return nameFailure(function), 0; });
  return result;
}

constexpr auto trampolines = []<size_t... indices>(std::index_sequence<indices...>) {
  return std::array<vectorcallfunc, maxDispatchers>{trampoline<indices>...};
}(std::make_index_sequence<maxDispatchers>());

void nameFunction(nb::handle function, Member member) {
  PyTypeObject *cls = Py_TYPE(function.ptr());
  llvm::StringRef kind = cls->tp_name;
  if (!(kind.ends_with("nb_func") || kind.ends_with("nb_method")) ||
      !members.try_emplace(function.ptr(), member).second)
    return;
  auto &dispatcher = *reinterpret_cast<vectorcallfunc *>(reinterpret_cast<char *>(function.ptr()) +
                                                         cls->tp_vectorcall_offset);
  auto *entry = llvm::find_if(dispatchers,
                              [&](vectorcallfunc known) { return !known || known == dispatcher; });
  if (entry == dispatchers.end())
    throwRuntimeError("nanobind has more than {0} dispatchers", maxDispatchers);
  *entry = dispatcher;
  dispatcher = trampolines[entry - dispatchers.begin()];
}

void nameMembers(nb::handle scope) {
  PyObject *dictionary = PyType_Check(scope.ptr())
                             ? reinterpret_cast<PyTypeObject *>(scope.ptr())->tp_dict
                             : PyModule_GetDict(scope.ptr());
  if (!dictionary || !members.try_emplace(scope.ptr()).second)
    return;
  for (auto [name, value] : nb::borrow<nb::dict>(dictionary)) {
    Member member{scope, name};
    if (PyType_Check(value.ptr()) || PyModule_Check(value.ptr())) {
      nameMembers(value);
    } else if (PyObject_TypeCheck(value.ptr(), &PyProperty_Type)) {
      nameFunction(nb::getattr(value, "fget"), member);
      nameFunction(nb::getattr(value, "fset"), member);
    } else if (PyObject_TypeCheck(value.ptr(), &PyClassMethod_Type)) {
      nameFunction(nb::getattr(value, "__func__"), member);
    } else if (PyCFunction_Check(value.ptr())) {
      // A fast path stands in front of the function that reports its errors.
      nameFunction(nb::getattr(value, "__self__"), member);
    } else {
      nameFunction(value, member);
    }
  }
}

void translate(const std::exception_ptr &exception, void *) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error &error) {
    error.restore("");
    translated = error;
  }
}

} // namespace

std::string callName(nb::handle scope, llvm::StringRef name) {
  if (!PyType_Check(scope.ptr()))
    return name.str();
  std::string cls = nb::str(scope.attr("__name__")).c_str();
  // Users know _OperationBase and _Context by their subclasses.
  if (cls.starts_with('_'))
    cls = llvm::StringRef(cls).drop_front().rsplit("Base").first.str();
  return name == "__init__" ? cls : cls + "." + name.str();
}

void nameCallsInErrors(nb::handle module) {
  nb::register_exception_translator(translate);
  nameMembers(module);
}

} // namespace keel
