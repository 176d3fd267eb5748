#include "python/Errors.h"

#include "python/Conversions.h"

namespace keel {

void Error::restore(llvm::StringRef call) const {
  std::string text = call.empty() ? message : (call + ": " + message).str();
  if (nb::object object = nb::steal(
          nb::detail::make_caster<llvm::StringRef>::from_cpp(text, nb::rv_policy::copy, nullptr)))
    PyErr_SetObject(type, object.ptr());
}

void throwError(PyObject *type, const llvm::formatv_object_base &message) {
  throw Error(type, message.str());
}

void throwWrongType(const llvm::Twine &argument, llvm::StringRef expected, nb::handle found) {
  throwTypeError("{0} must be {1}, not {2}", argument.str(), expected,
                 found.is_none() ? "None" : Py_TYPE(found.ptr())->tp_name);
}

void restoreException(std::exception &exception, llvm::StringRef call) noexcept {
  // Throwing it again to tell its class would take as long as the first time.
  if (const auto *error = dynamic_cast<Error *>(&exception))
    error->restore(call);
  else if (auto *raised = dynamic_cast<nb::python_error *>(&exception))
    raised->restore();
  else if (dynamic_cast<std::bad_alloc *>(&exception))
    PyErr_NoMemory();
  else
    Error(PyExc_RuntimeError, exception.what()).restore(call);
}

} // namespace keel
