#include "jit/schedule/Sweep.h"

#include "compat/Miscompiles.h"
#include "jit/lowering/Checker.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// The elements of the vector loop in one step: plainly, where a window slides over them, with
/// running values on the stack, and where a square block is transposed.
constexpr int64_t plainBlock = 4096, windowBlock = 128, stackBlock = 1024, squareBlock = 32;
/// How many terms a running value takes in between a load from the stack and a store to it.
constexpr int64_t termsAtOnce = 8;
/// Registers serve for a reduction of up to this many terms that lie far apart. Beyond it, the
/// processor would lose track of the rows that are being read.
constexpr double maxStreams = 64;
/// In a shorter kernel, the work of taking its sizes as arguments would show.
constexpr uint64_t minGeneralWork = 256;

int64_t estimatedWork(const Body &body) { return costOf(body) + body.reads.size(); }

/// The parallel loop along which `access` is contiguous, if transposing that and `loop` would pay.
std::optional<unsigned> transposableLoop(const Nest &nest, const Access &access, unsigned loop) {
  auto isLong = [&](unsigned each) { return nest.loops[each].extent.estimate() >= transposedSide; };
  SmallVector<unsigned> found =
      nest.loopsWhere([&](unsigned other) { return access.strides[other] == 1 && isLong(other); });
  if (nest.step.ops || found.empty() || !isLong(loop) || !access.skipsAlong(loop) ||
      nest.lanes() == 1)
    return std::nullopt;
  return found.back();
}

/// Estimates the cycles for each point, with vectors along `loop`.
double costAlong(const Nest &nest, unsigned loop, const ConstantPacker &packer) {
  // Scalar code is best off with the order that vectors would take.
  double extent = nest.loops[loop].extent.estimate(), lanes = std::max<double>(nest.lanes(), 4);
  double vectors = std::ceil(extent / lanes) / extent;
  double terms = std::max(1.0, nest.volume(nest.reductionLoops()).estimate());
  bool isReduction = nest.loops[loop].isReduction;
  auto costOfAccess = [&](const Access &access) {
    // Of two strides, the shorter wastes less of the cache.
    return access.skipsAlong(loop) ? 1 + std::log2(access.strides[loop].estimate()) / 64 : vectors;
  };
  auto costOfBody = [&](const Body &body) {
    double cost = double(costOf(body)) * vectors;
    for (const Read &read : body.reads)
      cost += packer.canPack(nest, read)           ? vectors
              : transposableLoop(nest, read, loop) ? 4 * vectors
                                                   : costOfAccess(read);
    return cost;
  };
  constexpr double horizontal = 8;
  double outer = costOfBody(nest.start) + costOfBody(nest.finish);
  for (const Access &output : nest.outputs)
    outer += 2 * costOfAccess(output);
  if (isReduction)
    outer = horizontal + double(estimatedWork(nest.start) + estimatedWork(nest.finish));
  return costOfBody(nest.step) + outer / terms;
}

std::optional<unsigned> chooseVectorLoop(const Nest &nest, const ConstantPacker &packer) {
  bool reorders = nest.combiners() || nest.lanes() == 1;
  std::optional<unsigned> best;
  double least = 0;
  for (unsigned loop : llvm::seq<unsigned>(nest.loops.size())) {
    if (nest.loops[loop].isReduction && !reorders)
      continue;
    if (double cost = costAlong(nest, loop, packer); !best || cost <= least) {
      best = loop;
      least = cost;
    }
  }
  return best;
}

class Sweep {
public:
  Sweep(KernelBuilder &builder, Nest given, std::optional<unsigned> vectorLoop)
      : builder(builder), nest(std::move(given)), reductions(nest.reductionLoops()),
        lanes(vectorLoop ? nest.lanes() : 1), loop(vectorLoop.value_or(0)),
        isAcross(vectorLoop && !nest.loops[loop].isReduction),
        outer(nest.loopsWhere(
            [&](unsigned each) { return !nest.loops[each].isReduction && each != vectorLoop; })) {
    builder.isScalar = lanes == 1;
    width = lanes * vectorsAtOnce();
  }

  void build() {
    Monomial points = nest.volume(outer) * (isAcross ? nest.loops[loop].extent : 1);
    Index terms = builder.index(nest.volume(reductions)) * estimatedWork(nest.step);
    Index work = builder.index(points) * (terms + estimatedWork(nest.finish) + 1) / lanes;
    if (!isAcross)
      return buildSteps(1, work, [&](const Point &point, const Index &) { reduceAlong(point); });
    for (const Read &read : nest.finish.reads)
      if (std::optional<unsigned> other = transposableLoop(nest, read, loop))
        return buildTransposing(*other, work);
    if (nest.volume(reductions).estimate() > maxStreams &&
        nest.loops[loop].extent.estimate() > double(width))
      return buildSteps(stackBlock, work, [&](const Point &point, const Index &length) {
        reduceOnStack(point, length);
      });
    if (reductions.empty() && lanes > 1 && outer.size() <= 1 && work.bound() > minGeneralWork)
      generalize();
    buildSteps(reductions.empty() ? plainBlock : windowBlock, work,
               [&](const Point &point, const Index &length) { sweepRow(point, length); });
  }

private:
  /// Several vectors hide the latency of a reduction or a formula, and share its constants.
  int64_t vectorsAtOnce() const {
    constexpr int64_t longBody = 24;
    bool gathers = llvm::any_of(nest.accesses(), [&](const Access *access) {
      return lanes > 1 && access->skipsAlong(loop) && !transposableLoop(nest, *access, loop);
    });
    if (lanes == 1 || gathers)
      return 1;
    if (nest.step.ops)
      return nest.step.running.size() == 1 && costOf(nest.step) + costOf(nest.finish) <= longBody
                 ? 4
                 : 2;
    return costOf(nest.finish) <= longBody ? 2 : 1;
  }

  /// Makes arguments of the numbers that the vector loop gains nothing from, so that the layers of
  /// a network can share the kernel.
  void generalize() {
    constexpr int64_t maxFixedTurns = 4;
    if (Monomial &extent = nest.loops[loop].extent;
        extent.factor % width == 0 && extent.factor / width > maxFixedTurns)
      extent = builder.argument(*extent.divide(width)) * width;
    for (unsigned each : outer) {
      nest.loops[each].extent = builder.argument(nest.loops[each].extent);
      for (Access *access : nest.accesses())
        if (access->movesWith(each))
          access->strides[each] = builder.argument(access->strides[each]);
    }
  }

  /// A step is a point of the outer loops and, if it is parallel, a block of the vector loop.
  void buildSteps(int64_t block, const Index &work,
                  function_ref<void(const Point &, const Index &length)> run) {
    block = llvm::alignTo(block, width);
    Index blocks = isAcross ? divideCeil(builder.extentOf(nest, loop), block) : 1;
    SmallVector<Index> extents = {blocks};
    extents.append(builder.extentsOf(nest, outer));
    builder.build(extents, work, [&](const Point &first, const Index &count) {
      builder.repeat(count, [&](const Index &turn) {
        Point step = first, point(nest.loops.size());
        step.back() = step.back() + turn;
        for (auto [each, counter] : llvm::zip(outer, llvm::drop_begin(step)))
          point[each] = counter;
        if (!isAcross)
          return run(point, 0);
        point[loop] = blocks.is(1) ? 0 : step.front() * block;
        run(point, partOf(builder.extentOf(nest, loop), point[loop], block));
      });
    });
  }

  /// Visits the vectors that cover `length` of the vector loop from `point`.
  void forEachVector(Point point, const Index &length,
                     function_ref<void(const Point &, Span)> visit) {
    for (const Strip &strip :
         builder.strips(point[loop], length, nest.loops[loop].extent, width, lanes))
      builder.repeat(strip.turns, [&](const Index &turn) {
        point[loop] = strip.start + turn * strip.lanes;
        visit(point, {loop, strip.lanes});
      });
  }

  Values reduce(const Point &point, Span span) {
    Values running = builder.evaluate(nest.start, point, span, {});
    if (!nest.step.ops)
      return running;
    constexpr int64_t unroll = 2, longStep = 8;
    return builder.repeat(
        reductions, builder.extentsOf(nest, reductions), point, running,
        [&](const Point &at, const Values &before) {
          return builder.evaluate(nest.step, at, span, before);
        },
        costOf(nest.step) < longStep && nest.volume(reductions).estimate() <= maxStreams ? unroll
                                                                                         : 1);
  }

  void sweepRow(const Point &point, const Index &length) {
    IRMapping invariants;
    builder.readInvariants(nest.finish, point, {loop, 1}, loop, invariants);
    forEachVector(point, length, [&](const Point &at, Span span) {
      builder.finish(nest, at, span, reduce(at, span), invariants);
    });
  }

  /// Reads a few whole rows at a time, as the sums of a matrix's columns should.
  void reduceOnStack(const Point &point, const Index &length) {
    auto slots = llvm::map_to_vector(nest.step.running, [&](Value running) {
      return builder.scratch(running.getType(), stackBlock);
    });
    auto load = [&](const Point &at, Span span) {
      return llvm::map_to_vector(slots, [&](Pointer slot) {
        return builder.load(builder.advance(slot, at[loop] - point[loop]), span.lanes);
      });
    };
    auto store = [&](const Values &running, const Point &at, Span span) {
      for (auto [value, slot] : llvm::zip(running, slots))
        builder.store(value, builder.advance(slot, at[loop] - point[loop]), span.lanes);
    };
    forEachVector(point, length, [&](const Point &at, Span span) {
      store(builder.evaluate(nest.start, at, span, {}), at, span);
    });
    unsigned innermost = reductions.back();
    SmallVector<Index> extents = builder.extentsOf(nest, reductions);
    extents.back() = divideCeil(extents.back(), termsAtOnce);
    builder.repeat(reductions, extents, point, {}, [&](Point row, const Values &) {
      Index first = row[innermost] * termsAtOnce,
            count = partOf(builder.extentOf(nest, innermost), first, termsAtOnce);
      forEachVector(row, length, [&](Point at, Span span) {
        Values running =
            builder.repeat(count, load(at, span), [&](const Index &term, const Values &before) {
              at[innermost] = first + term;
              return builder.evaluate(nest.step, at, span, before);
            });
        store(running, at, span);
      });
      return Values();
    });
    forEachVector(point, length, [&](const Point &at, Span span) {
      builder.finish(nest, at, span, load(at, span));
    });
  }

  /// Each lane of each strip has running values of its own, which are combined at the end.
  void reduceAlong(const Point &point) {
    if (lanes == 1)
      return builder.finish(nest, point, {loop, 1}, reduce(point, {loop, 1}));
    const Monomial &extent = nest.loops[loop].extent;
    SmallVector<Strip> strips = builder.strips(0, builder.index(extent), extent, width, lanes);
    SmallVector<vector::CombiningKind> kinds = *nest.combiners();
    Values partial;
    for (const Strip &strip : strips)
      for (auto [kind, running] : llvm::zip(kinds, nest.step.running))
        partial.push_back(builder.broadcast(
            arith::ConstantOp::create(builder, neutralOf(kind, running.getType())), strip.lanes));

    SmallVector<unsigned> others =
        llvm::filter_to_vector(reductions, [&](unsigned r) { return r != loop; });
    partial = builder.repeat(
        others, builder.extentsOf(nest, others), point, partial,
        [&](Point at, const Values &before) {
          Values after;
          for (const Strip &strip : strips) {
            Values own(ArrayRef(before).slice(after.size(), kinds.size()));
            after.append(
                builder.repeat(strip.turns, own, [&](const Index &turn, const Values &running) {
                  at[loop] = strip.start + turn * strip.lanes;
                  return builder.evaluate(nest.step, at, {loop, strip.lanes}, running);
                }));
          }
          return after;
        });

    Values totals = builder.evaluate(nest.start, point, {loop, 1}, {});
    for (auto [position, value] : llvm::enumerate(partial)) {
      Value &total = totals[position % kinds.size()];
      total = combine(kinds[position % kinds.size()], total, value);
    }
    builder.finish(nest, point, {loop, 1}, totals);
  }

  Value combine(vector::CombiningKind kind, Value total, Value terms) {
    // Without a first term of its own, a sum of vectors would start from +0.
    if (isa<VectorType>(terms.getType()))
      return vector::ReductionOp::create(builder, kind, terms, total,
                                         arith::FastMathFlags::reassoc);
    return vector::makeArithReduction(builder, builder.getLoc(), kind, total, terms);
  }

  /// Goes through square blocks, and first copies to the stack the inputs that run along `other`.
  void buildTransposing(unsigned other, const Index &work) {
    llvm::erase(outer, other);
    SmallVector<Index> extents = builder.extentsOf(nest, outer);
    for (unsigned each : {other, loop})
      extents.push_back(divideCeil(builder.extentOf(nest, each), squareBlock));
    builder.build(extents, work, [&](const Point &first, const Index &count) {
      builder.repeat(count, [&](const Index &turn) {
        Point corner(nest.loops.size());
        for (auto [each, counter] : llvm::zip(outer, first))
          corner[each] = counter;
        corner[other] = first[outer.size()] * squareBlock;
        corner[loop] = (first.back() + turn) * squareBlock;
        transposeBlock(corner, other);
      });
    });
  }

  void transposeBlock(const Point &corner, unsigned other) {
    Index rows = partOf(builder.extentOf(nest, other), corner[other], squareBlock);
    Index columns = partOf(builder.extentOf(nest, loop), corner[loop], squareBlock);
    SmallVector<std::pair<Value, Pointer>> copies;
    for (const Read &read : nest.finish.reads) {
      if (transposableLoop(nest, read, loop) != other)
        continue;
      copies.emplace_back(read.value, builder.scratch(read.element, squareBlock * squareBlock));
      copyPatch(builder,
                {builder.locate(read, corner), rows, columns, 1, builder.index(read.strides[loop]),
                 nest.loops[other].extent, nest.loops[loop].extent},
                copies.back().second, squareBlock);
    }
    width = std::min(width, squareBlock);
    lanes = std::min(lanes, squareBlock);
    builder.repeat(rows, [&](const Index &row) {
      Point point = corner;
      point[other] = corner[other] + row;
      forEachVector(point, columns, [&](const Point &at, Span span) {
        IRMapping values;
        Index place = row * squareBlock + (at[loop] - corner[loop]);
        for (auto [value, copy] : copies)
          values.map(value, builder.load(builder.advance(copy, place), span.lanes));
        builder.finish(nest, at, span, {}, values);
      });
    });
  }

  KernelBuilder &builder;
  Nest nest;
  SmallVector<unsigned> reductions;
  int64_t lanes, width = 1;
  /// The vector loop, and whether it is parallel.
  unsigned loop;
  bool isAcross;
  /// The other parallel loops.
  SmallVector<unsigned> outer;
};

} // namespace

void buildSweep(KernelBuilder &builder, Nest nest, ConstantPacker &packer) {
  nest.mergeLoops();
  std::optional<unsigned> loop = chooseVectorLoop(nest, packer);
  for (Body *body : {&nest.start, &nest.step, &nest.finish})
    for (Read &read : body->reads)
      if (loop && nest.lanes() > 1 && read.skipsAlong(*loop) && packer.canPack(nest, read))
        packer.pack(nest, read, *loop, std::nullopt, builder);
  Sweep(builder, std::move(nest), loop).build();
}

} // namespace keel::jit
