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

void restoreCurrentException(llvm::StringRef call) noexcept {
  try {
    throw;
  } catch (const Error &error) {
    error.restore(call);
  } catch (nb::python_error &error) {
    error.restore();
  } catch (const std::bad_alloc &) {
    PyErr_NoMemory();
  } catch (const std::exception &error) {
    Error(PyExc_RuntimeError, error.what()).restore(call);
  }
}

} // namespace keel
