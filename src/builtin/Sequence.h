// Immutable containers as sequences, with typed signatures and an iterator class of their own.

#pragma once

#include "python/Sequence.h"

namespace keel {

namespace detail {

template <typename Traits>
PyObject *nextItem(PyObject *self) {
  return slotBarrier("__next__", [&] {
    auto &iterator = payloadOf<IndexIterator>(self);
    auto sequence = fromPython<typename Traits::Self>(iterator.sequence, "self", "a sequence");
    if (iterator.index >= Traits::size(sequence))
      return nb::object();
    return toPython(Traits::item(sequence, iterator.index++));
  });
}

} // namespace detail

/// Adds `len`, iteration, and indexing by integers and slices. `Traits` has a type `Self` and the
/// functions `size(self)`, `item(self, position)` and `collect(self, items)`, which makes a slice.
template <typename Traits>
Class &addIndexing(Class &cls, nb::handle scope, const char *iteratorName) {
  using Self = typename Traits::Self;
  using Item = decltype(Traits::item(std::declval<Self>(), 0));
  PyType_Slot slots[] = {slot(Py_tp_iter, PyObject_SelfIter),
                         slot(Py_tp_iternext, detail::nextItem<Traits>)};
  PyTypeObject *iteratorClass =
      Class::create<IndexIterator>(scope, iteratorName, {.slots = slots}).pointer();

  return cls.method("__len__", [](const Self &self) { return Traits::size(self); })
      .method("__getitem__",
              [](const Self &self, Py_ssize_t index) {
                return Traits::item(self, checkIndex(index, Traits::size(self)));
              })
      .method("__getitem__",
              [](const Self &self, const nb::slice &slice) {
                auto [start, stop, step, length] = slice.compute(Traits::size(self));
                // A splat can stand for more elements than memory holds.
                if (length > std::numeric_limits<uint32_t>::max())
                  throw std::bad_alloc();
                llvm::SmallVector<Item, 8> items;
                for (Py_ssize_t i = 0; size_t(i) < length; ++i)
                  items.push_back(Traits::item(self, start + i * step));
                return Traits::collect(self, items);
              })
      .method("__iter__", [iteratorClass](nb::handle self) -> nb::typed<nb::iterator, Item> {
        return nb::borrow<nb::iterator>(
            instantiate(iteratorClass, IndexIterator{nb::borrow(self), 0}));
      });
}

/// Makes the class a collections.abc.Sequence; see addIndexing().
template <typename Traits>
Class &addSequence(Class &cls, nb::handle scope, const char *iteratorName) {
  return makeSequence(addIndexing<Traits>(cls, scope, iteratorName));
}

} // namespace keel
