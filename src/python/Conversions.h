// LLVM's strings and vectors as Python arguments and results, and checked conversion by hand.

#pragma once

#include "python/Errors.h"

#include <nanobind/stl/detail/nb_list.h>

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/raw_ostream.h"

namespace keel {

template <size_t size>
struct Literal {
  constexpr Literal(const char (&source)[size]) { std::copy_n(source, size, text); }
  char text[size];
};

/// Any Python object, shown in signatures and stubs as `annotation`.
template <Literal annotation>
struct Annotated {
  nb::object object;
};
using SelfObject = Annotated<"typing.Self">;

/// As a result, a str. Bytes that are not UTF-8 are escaped, where a std::string would fail.
struct Text {
  std::string text;
};

} // namespace keel

namespace nanobind::detail {

template <keel::Literal annotation>
struct type_caster<keel::Annotated<annotation>> {
  NB_TYPE_CASTER(keel::Annotated<annotation>, const_name(annotation.text))

  bool from_python(handle source, uint32_t, cleanup_list *) noexcept {
    value.object = borrow(source);
    return true;
  }

  static handle from_cpp(Value result, rv_policy, cleanup_list *) noexcept {
    return result.object.release();
  }
};

template <>
struct type_caster<llvm::StringRef> {
  NB_TYPE_CASTER(llvm::StringRef, const_name("str"))

  bool from_python(handle source, uint32_t, cleanup_list *) noexcept {
    if (!PyUnicode_Check(source.ptr()))
      return false;
    Py_ssize_t size = 0;
    const char *data = PyUnicode_AsUTF8AndSize(source.ptr(), &size);
    if (!data) {
      PyErr_Clear();
      return false;
    }
    value = llvm::StringRef(data, size);
    return true;
  }

  static handle from_cpp(llvm::StringRef text, rv_policy, cleanup_list *) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), text.size(), "backslashreplace");
  }
};

template <>
struct type_caster<keel::Text> {
  NB_TYPE_CASTER(keel::Text, const_name("str"))

  static handle from_cpp(const Value &result, rv_policy policy, cleanup_list *cleanup) noexcept {
    return make_caster<llvm::StringRef>::from_cpp(result.text, policy, cleanup);
  }
};

template <typename T, unsigned N>
struct type_caster<llvm::SmallVector<T, N>> : list_caster<llvm::SmallVector<T, N>, T> {};

} // namespace nanobind::detail

namespace keel {

/// Like nb::cast, but a failure in a caster's from_cpp keeps its own Python exception.
template <typename T>
nb::object toPython(T &&value) {
  using Caster = nb::detail::make_caster<T>;
  return stealOrThrow(
      Caster::from_cpp(std::forward<T>(value), nb::rv_policy::automatic, nullptr).ptr());
}

/// Like nb::cast, but fails with a TypeError that names the argument.
template <typename T>
T fromPython(nb::handle object, const llvm::Twine &argument, llvm::StringRef expected) {
  nb::detail::make_caster<T> caster;
  if (!caster.from_python(object, 0, nullptr))
    throwWrongType(argument, expected, object);
  return caster.operator nb::detail::cast_t<T>();
}

/// The items of any iterable, held so that converting one cannot free or move the others.
nb::tuple itemsOf(nb::handle iterable, const llvm::Twine &argument);

/// Resolves a Python index, negative ones too, or throws IndexError.
inline size_t checkIndex(Py_ssize_t index, size_t size) {
  size_t position = index < 0 ? index + size : index;
  if (position >= size)
    throwIndexError("index {0} is out of range for {1} elements", index, size);
  return position;
}

/// What `stream << value` or `value.print(stream)` writes.
template <typename T>
std::string printed(const T &value) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  if constexpr (requires { stream << value; })
    stream << value;
  else
    value.print(stream);
  return text;
}

/// The pointer in `object`, which is a capsule called `name`. Throws ValueError for anything else.
void *capsulePointer(nb::handle object, const char *name);
nb::object makeCapsule(const void *pointer, const char *name);

} // namespace keel
