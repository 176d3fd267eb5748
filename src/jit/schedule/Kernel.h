// A kernel is a function that runs a range of the steps of one nest. Steps are independent, and
// what they compute does not depend on how they are split, so any number of threads give the same
// bits.

#pragma once

#include "jit/schedule/Index.h"
#include "jit/schedule/Nest.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"

#include <unordered_map>

namespace keel::jit {

/// The kernels of a module. The layers of a network repeat, and each shape is compiled once.
class KernelLibrary {
public:
  explicit KernelLibrary(mlir::ModuleOp module) : module(module) {}

  /// Adds `kernel` to the module under a name that starts with `prefix`, or finds its twin.
  mlir::func::FuncOp adopt(mlir::OwningOpRef<mlir::func::FuncOp> kernel, llvm::StringRef prefix);

private:
  mlir::ModuleOp module;
  std::unordered_multimap<size_t, mlir::func::FuncOp> byHash;
};

/// The counter of each loop of a nest.
using Point = llvm::SmallVector<Index>;
using Values = llvm::SmallVector<mlir::Value>;

struct Pointer {
  mlir::Value address;
  mlir::Type element;
};

/// Points that are computed together, as vectors. One lane means scalars.
struct Span {
  unsigned loop;
  int64_t lanes;
};

/// `turns` vectors of `lanes` each, from `start` on.
struct Strip {
  Index start, turns;
  int64_t lanes;
};

/// Writes one kernel and the call of it. Its ops may use any value that the call could.
class KernelBuilder : public mlir::ImplicitLocOpBuilder {
public:
  KernelBuilder(const mlir::ImplicitLocOpBuilder &caller, KernelLibrary &library);

  /// Makes the steps the points of `extents`, and has `run` write the code for some steps that
  /// differ only in the last coordinate: from that of `first` on, `count` of them. `work` is the
  /// cycles that all take. Before this, ops go to the caller.
  void build(llvm::ArrayRef<Index> extents, const Index &work,
             llvm::function_ref<void(const Point &first, Index count)> run);

  Index index(const Monomial &size) { return {*this, size.materialize(*this)}; }
  Index extentOf(const Nest &nest, unsigned loop) { return index(nest.loops[loop].extent); }
  llvm::SmallVector<Index> extentsOf(const Nest &nest, llvm::ArrayRef<unsigned> loops);
  /// The same number, which the kernel will get from its caller. Comes before build().
  Monomial argument(const Monomial &number);
  mlir::Value equal(const Index &a, const Index &b);
  /// The same pointer or index, but LLVM cannot tell. It would try every way to regroup the terms
  /// of an address in an inner loop.
  mlir::Value hide(mlir::Value value);
  Pointer hide(Pointer pointer) { return {hide(pointer.address), pointer.element}; }
  mlir::Value select(mlir::Value condition, mlir::Value a, mlir::Value b);
  /// The coordinates of the `position`th point of `extents`.
  Point delinearize(Index position, llvm::ArrayRef<Index> extents);

  void when(mlir::Value condition, llvm::function_ref<void()> then);
  void repeat(const Index &turns, llvm::function_ref<void(Index)> turn);
  /// Passes `values` through each turn. LLVM makes `unroll` turns into one.
  Values repeat(const Index &turns, Values values, llvm::function_ref<Values(Index, Values)> turn,
                int64_t unroll = 1);
  /// The same for a nest of loops, whose counters it sets in `point`.
  Values repeat(llvm::ArrayRef<unsigned> loops, llvm::ArrayRef<Index> extents, Point point,
                Values values, llvm::function_ref<Values(const Point &, Values)> turn,
                int64_t unroll = 1);

  /// Covers `length` elements from `start`, with vectors of `width` as far as they go. They are all
  /// of `extent`, or a part that is a multiple of `width` long unless it is the last.
  llvm::SmallVector<Strip> strips(const Index &start, const Index &length, const Monomial &extent,
                                  int64_t width, int64_t lanes);

  /// Memory for as long as the kernel runs. `count` must have been computed before build().
  Pointer scratch(mlir::Type element, const Index &count);
  Pointer advance(Pointer pointer, const Index &elements);
  /// How far `point` is from the first one, for `access`.
  Index offsetOf(const Access &access, const Point &point);
  Pointer locate(const Access &access, const Point &point);
  mlir::Value load(Pointer from, int64_t lanes, const Index &stride = 1);
  void store(mlir::Value value, Pointer to, int64_t lanes, const Index &stride = 1);
  void clear(Pointer to, int64_t lanes);
  void prefetch(Pointer line);
  /// Leaves a vector as it is.
  mlir::Value broadcast(mlir::Value value, int64_t lanes);

  /// A scalar if it is the same in all lanes.
  mlir::Value read(const Access &access, const Point &point, Span span);
  /// Adds to `values` those reads of `body` that it lacks and that stay the same along `loops`.
  void readInvariants(const Body &body, const Point &point, Span span,
                      llvm::ArrayRef<unsigned> loops, mlir::IRMapping &values);
  /// Adds to `values` all that the ops of `body` can compute from them.
  void compute(const Body &body, mlir::IRMapping &values, int64_t lanes);
  /// The results of `body`. `values` may have some of its reads.
  Values evaluate(const Body &body, const Point &point, Span span,
                  llvm::ArrayRef<mlir::Value> running, mlir::IRMapping values = {});
  /// Evaluates the `finish` of `nest` and stores its outputs.
  void finish(const Nest &nest, const Point &point, Span span, llvm::ArrayRef<mlir::Value> running,
              const mlir::IRMapping &values = {});

  /// Whether LLVM may look for vectors in the loops.
  bool isScalar = false;

private:
  mlir::Value baseOf(const Access &access);
  /// Turns what the kernel uses of its caller into arguments, and returns it.
  Values isolate(mlir::func::FuncOp kernel);

  KernelLibrary &library;
  mlir::ImplicitLocOpBuilder caller;
  llvm::SmallVector<std::pair<Access, mlir::Value>> bases;
  mlir::Block *entry = nullptr;
  Values buffers;
};

} // namespace keel::jit
