#include "jit/bindings/Function.h"

#include "jit/bindings/Arrays.h"
#include "jit/bindings/Scalars.h"
#include "jit/runtime/WithoutGil.h"

namespace keel::jit {
namespace {

using Kind = ValueType::Kind;

struct Argument {
  nb::object array;
  Descriptor descriptor;
  /// A scalar, or the rank and the address of `descriptor`.
  int64_t direct[2];
};

/// A tensor is a value, so it is copied if a write to a memref could change it.
void protectTensors(llvm::ArrayRef<Parameter> parameters,
                    llvm::MutableArrayRef<Argument> arguments) {
  for (auto [target, written] : llvm::zip(parameters, arguments))
    if (target.written)
      for (auto [source, read] : llvm::zip(parameters, arguments))
        if (source.kind == Kind::Tensor && mayOverlap(read.array, written.array))
          read.array = copyArray(read.array);
}

void appendPointers(const Parameter &parameter, Argument &argument,
                    llvm::SmallVectorImpl<void *> &pointers) {
  if (parameter.kind == Kind::Scalar)
    return pointers.push_back(argument.direct);
  describeArray(argument.array, parameter, argument.descriptor);
  llvm::MutableArrayRef<int64_t> fields = argument.descriptor;
  if (!parameter.ranked) {
    argument.direct[0] = rankOf(argument.descriptor);
    argument.direct[1] = reinterpret_cast<intptr_t>(argument.descriptor.data());
    fields = argument.direct;
  }
  for (int64_t &field : fields)
    pointers.push_back(&field);
}

PyObject *exceptionFor(Check::Kind kind) {
  switch (kind) {
  case Check::Kind::Memory:
    return PyExc_MemoryError;
  case Check::Kind::Value:
    return PyExc_ValueError;
  case Check::Kind::Bounds:
    return PyExc_IndexError;
  case Check::Kind::Division:
    return PyExc_ZeroDivisionError;
  case Check::Kind::Assertion:
    break;
  }
  return PyExc_RuntimeError;
}

[[noreturn]] void throwFailure(Call::Outcome outcome, const Call &call, const Code &code) {
  if (outcome == Call::Outcome::CheckFailed) {
    const Check &check = code.checks.at(call.details[0]);
    throw Error(exceptionFor(check.kind), check.message(call.details[1], call.details[2]));
  }
  if (outcome == Call::Outcome::Interrupted)
    throw nb::python_error();
  if (outcome == Call::Outcome::StackOverflow)
    throw Error(PyExc_RecursionError, "the function would have overflowed the stack");
  if (outcome == Call::Outcome::OutOfMemory)
    throwError(PyExc_MemoryError, llvm::formatv("cannot allocate {0} bytes", call.details[0]));
  if (outcome == Call::Outcome::Forked)
    throwRuntimeError("the process forked while other threads worked on the call");
  if (outcome == Call::Outcome::BadFree)
    throwRuntimeError("the function frees a buffer twice, or one that it did not allocate");
  throwRuntimeError("the function called abort()");
}

} // namespace

Function::Function(CompilationRef owner, size_t index)
    : compilation(std::move(owner)), index(index),
      signature(compilation->getProgram().signatures[index]),
      entry(compilation->entryOf(signature)), resultLayout(signature) {}

PyObject *Function::callFromPython(PyObject *self, PyObject *const *arguments, size_t count,
                                   PyObject *keywords) {
  const Function &function = *nb::inst_ptr<Function>(self);
  return slotBarrier(function.signature.name, [&] {
    if (keywords && PyTuple_GET_SIZE(keywords) != 0)
      throwTypeError("arguments are passed by position only");
    return function.call({arguments, size_t(PyVectorcall_NARGS(count))});
  });
}

nb::object Function::call(llvm::ArrayRef<PyObject *> objects) const {
  llvm::ArrayRef<Parameter> parameters = signature.parameters;
  if (!signature.unsupportedType.empty())
    throwTypeError("no Python value stands for its type {0}", signature.unsupportedType);
  if (objects.size() != parameters.size())
    throwTypeError("takes {0} argument{1}, but got {2}; its type is {3}", parameters.size(),
                   parameters.size() == 1 ? "" : "s", objects.size(), signature.spelling);

  llvm::SmallVector<Argument, 6> arguments;
  arguments.resize_for_overwrite(objects.size());
  for (auto [object, parameter, argument] : llvm::zip(objects, parameters, arguments)) {
    if (parameter.kind == Kind::Scalar)
      writeScalar(object, parameter, argument.direct);
    else
      argument.array = toArray(object, parameter);
  }
  protectTensors(parameters, arguments);

  llvm::SmallVector<void *, 48> pointers;
  for (auto [parameter, argument] : llvm::zip(parameters, arguments))
    appendPointers(parameter, argument, pointers);
  llvm::SmallVector<int64_t, 16> returned(llvm::divideCeil(resultLayout.bytes, sizeof(int64_t)));
  pointers.push_back(returned.data());

  const Compilation &shared = *compilation;
  const Code &code = shared.getProgram().code;
  std::optional<Stopwatch> stopwatch;
  std::optional<WithoutGil> released(std::in_place);
  auto shouldStop = [&] { return released->isInterrupted(); };
  Call call(shouldStop, shared.getSettings().threads);
  if (Timer *timers = shared.getTimers())
    stopwatch.emplace(timers, index);
  Call::Outcome outcome = call.run([&] { entry(pointers.data()); }, code.object.frameBytes);
  stopwatch.reset();
  released.reset();
  if (outcome != Call::Outcome::Returned)
    throwFailure(outcome, call, code);

  ResultArrays arrays(call);
  auto result = [&](size_t position) {
    const ValueType &type = signature.results[position];
    const char *bytes = reinterpret_cast<char *>(returned.data()) + resultLayout.offsets[position];
    return type.kind == Kind::Scalar ? readScalar(type.element, bytes) : arrays.take(type, bytes);
  };
  if (signature.results.size() <= 1)
    return signature.results.empty() ? nb::none() : result(0);
  nb::object results = stealOrThrow(PyTuple_New(signature.results.size()));
  for (size_t position : llvm::seq(signature.results.size()))
    PyTuple_SET_ITEM(results.ptr(), position, result(position).release().ptr());
  return results;
}

} // namespace keel::jit
