// Properties whose getter is called without nanobind's dispatch, which costs more than most do.

#pragma once

#include "python/Conversions.h"

#include <functional>

namespace keel {

/// Lives as long as the process.
class DirectGetter {
public:
  template <typename Getter>
  static const DirectGetter *of(const Getter &getter) {
    using Stored = std::decay_t<Getter>;
    return new Typed<Stored, decltype(std::function(std::declval<Stored>()))>(getter);
  }

  /// Null if `self` is not what the getter takes.
  virtual nb::object read(nb::handle self) const = 0;

protected:
  ~DirectGetter() = default;

private:
  template <typename Getter, typename Signature>
  class Typed;
};

template <typename Getter, typename Result, typename Receiver>
class DirectGetter::Typed<Getter, std::function<Result(Receiver)>> final : public DirectGetter {
public:
  explicit Typed(Getter getter) : getter(std::move(getter)) {}

  nb::object read(nb::handle self) const override {
    nb::detail::make_caster<Receiver> caster;
    if (!caster.from_python(self, 0, nullptr))
      return {};
    return toPython(getter(caster.operator nb::detail::cast_t<Receiver>()));
  }

private:
  Getter getter;
};

/// A `property` called `name` of `cls`. `getter` is the same function as `direct`, for stubs and to
/// report a wrong `self`.
nb::object makeProperty(nb::handle cls, const char *name, const DirectGetter *direct,
                        nb::handle getter, nb::handle setter);

} // namespace keel
