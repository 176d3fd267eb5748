#include "ods/Parameters.h"

#include "llvm/ADT/StringExtras.h"

namespace keel::ods {

static std::string textOf(PyObject *name) { return nb::repr(name).c_str(); }

size_t Parameters::indexOf(PyObject *keyword) const {
  // The keywords in compiled code are interned too.
  auto found = llvm::find(names, keyword);
  if (found == names.end())
    found = llvm::find_if(names, [&](PyObject *name) { return !PyUnicode_Compare(name, keyword); });
  if (found == names.end())
    throwTypeError("got an unexpected keyword argument {0}; it takes {1}", textOf(keyword),
                   llvm::join(llvm::map_range(names, textOf), ", "));
  return found - names.begin();
}

[[gnu::always_inline]] void Parameters::bind(const Call &call, Arguments &bound) const {
  if (call.keywords || call.numPositional < numRequired || call.numPositional > numPositional)
    return bindByName(call, bound);
  bound.resize_for_overwrite(names.size());
  nb::handle *next = bound.data();
  // A fixed count, which the inline storage has room for, takes a few wide stores.
  std::fill_n(next, usualCount, Py_None);
  if (LLVM_UNLIKELY(bound.size() > usualCount))
    llvm::fill(bound, Py_None);
#pragma clang loop unroll(disable) vectorize(disable)
  for (size_t i = 0, given = call.numPositional; i < given; ++i)
    next[i] = call.arguments[i];
}

[[gnu::noinline]] void Parameters::bindByName(const Call &call, Arguments &bound) const {
  if (call.numPositional > numPositional)
    throwTypeError("takes {0} positional arguments but {1} were given", numPositional,
                   call.numPositional);
  bound.resize_for_overwrite(names.size());
  for (size_t i = 0; i < bound.size(); ++i)
    bound[i] = i < call.numPositional ? call.arguments[i] : nullptr;

  for (Py_ssize_t i = 0, n = call.keywords ? PyTuple_GET_SIZE(call.keywords) : 0; i < n; ++i) {
    size_t index = indexOf(PyTuple_GET_ITEM(call.keywords, i));
    if (bound[index])
      throwTypeError("got multiple values for argument {0}", textOf(names[index]));
    bound[index] = call.arguments[call.numPositional + i];
  }

  for (size_t i = call.numPositional; i < bound.size(); ++i) {
    if (bound[i])
      continue;
    if (i < numRequired)
      throwTypeError("missing required {0} argument {1}",
                     i < numPositional ? "positional" : "keyword", textOf(names[i]));
    bound[i] = Py_None;
  }
}

} // namespace keel::ods
