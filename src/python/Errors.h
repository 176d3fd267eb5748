// Exceptions on their way from C++ to Python.

#pragma once

#include <nanobind/nanobind.h>

#include "llvm/ADT/Twine.h"
#include "llvm/Support/FormatVariadic.h"

#include <exception>
#include <string>

namespace keel {

namespace nb = nanobind;

/// Becomes a Python exception whose message opens with the call that failed, so a message need only
/// give the argument and the cause.
class Error : public std::exception {
public:
  Error(PyObject *type, std::string message) : type(type), message(std::move(message)) {}
  const char *what() const noexcept override { return message.c_str(); }
  llvm::StringRef text() const { return message; }

  /// Sets the Python error. An empty `call` leaves the message as it is.
  void restore(llvm::StringRef call) const;

private:
  PyObject *type;
  std::string message;
};

[[noreturn]] void throwError(PyObject *type, const llvm::formatv_object_base &message);

// Each takes an llvm::formatv pattern. Types, attributes and op names format as MLIR prints them.
#define KEEL_DEFINE_THROWER(Name)                                                                  \
  template <typename... Args>                                                                      \
  [[noreturn, gnu::cold, gnu::noinline]] void throw##Name(const char *format, Args &&...args) {    \
    throwError(PyExc_##Name, llvm::formatv(format, std::forward<Args>(args)...));                  \
  }
KEEL_DEFINE_THROWER(AttributeError)
KEEL_DEFINE_THROWER(IndexError)
KEEL_DEFINE_THROWER(KeyError)
KEEL_DEFINE_THROWER(RuntimeError)
KEEL_DEFINE_THROWER(TypeError)
KEEL_DEFINE_THROWER(ValueError)
#undef KEEL_DEFINE_THROWER

/// Throws the TypeError "`argument` must be `expected`, not <the class of `found`>".
[[noreturn]] void throwWrongType(const llvm::Twine &argument, llvm::StringRef expected,
                                 nb::handle found);

/// Turns a C++ exception into the Python error of `call`.
void restoreException(std::exception &exception, llvm::StringRef call) noexcept;

/// The exception barrier of a hand-written CPython slot. `body` returns an nb::object, which is
/// handed on as a new reference, or an integer.
template <typename Body>
auto slotBarrier(llvm::StringRef call, Body &&body) noexcept {
  using Result = decltype(body());
  if constexpr (std::is_integral_v<Result>) {
    try {
      return body();
    } catch (std::exception &exception) {
      restoreException(exception, call);
      return Result(-1);
    }
  } else {
    try {
      return body().release().ptr();
    } catch (std::exception &exception) {
      restoreException(exception, call);
      return static_cast<PyObject *>(nullptr);
    }
  }
}

/// Throws the error that Python has set.
[[noreturn, gnu::cold, gnu::noinline]] inline void throwPythonError() { throw nb::python_error(); }

/// Owns a new reference from the CPython API, or throws the error that a null one stands for.
inline nb::object stealOrThrow(PyObject *result) {
  if (!result)
    throwPythonError();
  return nb::steal(result);
}

/// How errors name the member `name` of a class or module.
std::string callName(nb::handle scope, llvm::StringRef name);

/// Makes every nanobind function and property below `module` put its name before the message of an
/// Error. Runs once, after everything is bound.
void nameCallsInErrors(nb::handle module);

} // namespace keel
