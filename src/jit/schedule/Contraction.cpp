// The kernel that this file makes:
//
//   for each batch, and each block of B's columns and depth              stays in the L2 cache
//     copy the block into panels, one tile wide, unless that was done while compiling
//     for each few rows of A
//       copy them, if they are strided or have to be converted
//       for each panel
//         start a tile of C in registers, take the steps over k, finish it
//
// A step of the kernel is some rows of one block of columns. Each row has an address of its own, so
// a convolution reads its windows in place. The last panel is padded, and the last row is repeated.

#include "jit/schedule/Contraction.h"

#include "jit/lowering/Checker.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// A product with a shorter side, or with fewer multiplications, runs faster without packing.
constexpr double minSide = 4, minVolume = 4096;
/// The depth of a block. Where rows are copied, a shallower and so a wider block has the copies of
/// A serve longer, and those of B read longer runs.
constexpr int64_t directDepth = 1024, copiedDepth = 320;
/// With more tiles, the wait of the first one for its weights does not show.
constexpr int64_t maxPrefetchingTiles = 48;
/// How many rows of tiles are kept from one block of the depth to the next.
constexpr int64_t maxKeptTiles = 192;
constexpr int64_t cacheLine = 64;

int64_t lanesOfTile(const Nest &nest) {
  return nest.target.lanesOf(nest.step.running.front().getType());
}

/// The cycles for one k, on two units that take four cycles for a step and two that load.
double cyclesOfTile(int64_t rows, int64_t vectors) {
  constexpr double latency = 4, spare = 1.2;
  return std::max(
      {double(rows * vectors) / 2, spare * double(rows + vectors) / 2, spare * latency});
}

/// Chooses the tile, and estimates the cycles that all of the nest takes.
double plan(const Nest &nest, Contraction &contraction) {
  constexpr int64_t maxRows = 8, maxVectors = 8;
  constexpr double perTile = 16, unaligned = 1.01;
  unsigned n = contraction.n;
  SmallVector<unsigned> rowLoops = contraction.rowLoops(nest);
  double rows = nest.volume(rowLoops).estimate(), columns = nest.loops[n].extent.estimate();
  double depth = nest.volume(nest.reductionLoops()).estimate(), lanes = double(lanesOfTile(nest));
  if (!nest.volume(rowLoops).isKnown())
    rows = std::ceil(rows / 840) * 840; // No tile wastes any of those.
  if (!nest.loops[n].extent.isKnown())
    columns = std::ceil(columns / 512) * 512;

  double least = std::numeric_limits<double>::infinity();
  for (int64_t height = 1; height <= maxRows; ++height) {
    for (int64_t vectors = 1; vectors <= maxVectors; ++vectors) {
      // Three vectors need a width that is known, and leave no register for a conversion.
      bool isPlain = contraction.isConstant && costOf(nest.step) <= 3;
      if ((height + 1) * vectors + 1 > nest.target.numVectorRegisters ||
          (!llvm::isPowerOf2_64(vectors) && !isPlain))
        continue;
      double tiles =
          std::ceil(rows / double(height)) * std::ceil(columns / double(vectors) / lanes);
      double cycles = tiles * (depth * cyclesOfTile(height, vectors) + perTile) *
                      (llvm::isPowerOf2_64(vectors) ? 1 : unaligned);
      if (cycles < least) {
        least = cycles;
        contraction.rows = height;
        contraction.vectors = vectors;
      }
    }
  }

  const Read &b = nest.step.reads[contraction.packed];
  double perElement = least / (rows * columns);
  if (!contraction.isConstant)
    perElement += depth * (b.skipsAlong(n) ? 0.5 : 2 / lanes) / rows;
  for (const Access *access : nest.accesses())
    if (access != &nest.step.reads[0] && access != &nest.step.reads[1] && access->skipsAlong(n))
      perElement += 1.5;
  return perElement;
}

/// The last value in the step that depends on `read` alone.
Value lastOfItsOwn(const Body &step, const Read &read) {
  Value value = read.value;
  while (value.hasOneUse()) {
    Operation *user = *value.user_begin();
    auto isOwn = [&](Value operand) {
      return operand == value || operand.getParentBlock() != step.ops;
    };
    if (user->getNumResults() != 1 || !llvm::all_of(user->getOperands(), isOwn) ||
        !Nest::hasVectorForm(user->getResult(0).getType()))
      break;
    value = user->getResult(0);
  }
  return value;
}

/// Whether the step adds to an i32 the product of two numbers that fit an i16.
bool multipliesPairs(const Nest &nest) {
  auto isWidened = [](Value value) {
    Operation *op = value.getDefiningOp();
    unsigned bits = isa_and_present<arith::ExtSIOp>(op)   ? 16
                    : isa_and_present<arith::ExtUIOp>(op) ? 8
                                                          : 0;
    return bits != 0 && isa<BlockArgument>(op->getOperand(0)) &&
           widthOf(op->getOperand(0).getType()) <= bits;
  };
  auto sum = nest.step.results.front().getDefiningOp<arith::AddIOp>();
  if (nest.target.pairwiseProduct.empty() || !sum || !sum.getType().isInteger(32) ||
      !nest.combiners())
    return false;
  Value term = sum.getLhs() == nest.step.running.front() ? sum.getRhs() : sum.getLhs();
  auto product = term.getDefiningOp<arith::MulIOp>();
  return product && llvm::all_of(product->getOperands(), isWidened) &&
         llvm::all_of(nest.step.reads, [&](const Read &read) {
           return llvm::is_contained(product->getOperands(), lastOfItsOwn(nest.step, read));
         });
}

class Product {
public:
  Product(KernelBuilder &builder, const Nest &nest, Contraction contraction)
      : builder(builder), nest(nest), a(nest.step.reads[1 - contraction.packed]),
        b(nest.step.reads[contraction.packed]), isConstant(contraction.isConstant),
        n(contraction.n), rowLoops(contraction.rowLoops(nest)), reductions(nest.reductionLoops()),
        batchLoops(nest.loopsWhere([&](unsigned loop) {
          return loop != n && !nest.loops[loop].isReduction && !llvm::is_contained(rowLoops, loop);
        })),
        height(contraction.rows), vectors(contraction.vectors), lanes(lanesOfTile(nest)),
        width(vectors * lanes), inPairs(multipliesPairs(nest)),
        copiedValue(lastOfItsOwn(nest.step, a)), sum(nest.step.running.front().getType()) {
    double stride = a.strides[reductions.back()].estimate() * double(bytesOf(a.element));
    copiesRows = copiedValue != a.value || (stride > cacheLine && !isShort(reductions.back()));
  }

  void build() {
    chooseBlocks();
    Index rows = builder.index(nest.volume(rowLoops)), columns = extentOf(n);
    numTiles = divideCeil(rows, height);
    SmallVector<Index> extents = extentsOf(batchLoops);
    extents.append({divideCeil(columns, blockColumns), numTiles});
    Index work = builder.index(nest.volume(batchLoops)) * numTiles * divideCeil(columns, width) *
                 (builder.index(nest.volume(reductions)) + 1) *
                 int64_t(cyclesOfTile(height, vectors));
    Index panelsSize = blockColumns * blockDepth + width, rowsSize = blockDepth * height + height;
    for (const Index &blocks : numDepthBlocks)
      allDepthBlocks = allDepthBlocks * blocks;
    Index tilesAtOnce = allDepthBlocks.is(1) ? numTiles : evenBlock(numTiles, maxKeptTiles);
    Index partialSize = tilesAtOnce * height * blockColumns;

    builder.build(extents, work, [&](const Point &first, const Index &count) {
      tile = builder.scratch(sum, height * width);
      if (!isConstant)
        panels = builder.scratch(b.element, panelsSize);
      if (copiesRows)
        copiedRows =
            builder.scratch(inPairs ? builder.getI16Type() : copiedValue.getType(), rowsSize);
      if (!allDepthBlocks.is(1))
        partial = builder.scratch(sum, partialSize);
      Point corner(nest.loops.size());
      for (auto [loop, counter] : llvm::zip(batchLoops, first))
        corner[loop] = counter;
      corner[n] = first[batchLoops.size()] * blockColumns;
      builder.repeat(tilesAtOnce.known() == numTiles.known() && numTiles.known()
                         ? 1
                         : divideCeil(count, tilesAtOnce),
                     [&](const Index &group) {
                       Index skipped = group * tilesAtOnce,
                             tiles = min(count - skipped, tilesAtOnce);
                       builder.repeat(allDepthBlocks, [&](const Index &depthBlock) {
                         runBlock(corner, depthBlock, first.back() + skipped, tiles);
                       });
                     });
    });
  }

private:
  struct Block {
    Point corner;
    /// The turns of each reduction, their product, and the columns.
    SmallVector<Index> turns;
    Index depth, columns;
    Value isFirst, isLast;
    /// Where the next block starts, if it is to be prefetched.
    Pointer next;
  };

  bool isShort(unsigned loop) const { return nest.loops[loop].extent.estimate() < transposedSide; }
  Index extentOf(unsigned loop) { return builder.index(nest.loops[loop].extent); }
  SmallVector<Index> extentsOf(ArrayRef<unsigned> loops) {
    return llvm::map_to_vector(loops, [&](unsigned loop) { return extentOf(loop); });
  }

  /// The size of the fewest blocks of up to `most` that cover `extent`, so that none is a sliver.
  static Index evenBlock(const Index &extent, const Index &most) {
    Index whole = max(extent, 1), limit = max(most, 1);
    return min(divideCeil(whole, divideCeil(whole, limit)), limit);
  }

  /// Inner reductions are kept whole as far as they fit, so steps come in their order.
  void chooseBlocks() {
    int64_t most = copiesRows || (!isConstant && !b.skipsAlong(n)) ? copiedDepth : directDepth;
    Index left = most;
    blockDepth = 1;
    for (unsigned loop : llvm::reverse(reductions)) {
      Index extent = max(extentOf(loop), 1), turns = evenBlock(extent, left);
      if (loop == reductions.back())
        turns = min(min(divideCeil(turns, transposedSide) * transposedSide, extent), most);
      blockTurns.insert(blockTurns.begin(), turns);
      numDepthBlocks.insert(numDepthBlocks.begin(), divideCeil(extent, turns));
      blockDepth = min(blockDepth * turns, most);
      left = left / extent;
    }
    Index mostPanels = Index(nest.target.blockBytes / (width * bytesOf(b.element))) / blockDepth;
    blockColumns = evenBlock(divideCeil(extentOf(n), width), mostPanels) * width;
  }

  /// The first point of the `position`th block of the depth, in the batch and columns of `corner`.
  Point cornerOf(Point corner, const Index &position) {
    for (auto [loop, turns, counter] :
         llvm::zip(reductions, blockTurns, builder.delinearize(position, numDepthBlocks)))
      corner[loop] = counter * turns;
    return corner;
  }

  /// How much of `extent` is left from `start`, up to `block`.
  static Index partOf(const Index &extent, const Index &start, const Index &block) {
    return extent.known() && block.known() && (extent % block).is(0) && !extent.is(0)
               ? block
               : min(extent - start, block);
  }

  void runBlock(const Point &corner, const Index &depthBlock, const Index &firstTile,
                const Index &count) {
    Block block{cornerOf(corner, depthBlock),
                {},
                1,
                partOf(extentOf(n), corner[n], blockColumns),
                builder.equal(depthBlock, 0),
                builder.equal(depthBlock, allDepthBlocks - 1),
                {}};
    for (auto [loop, turns] : llvm::zip(reductions, blockTurns)) {
      block.turns.push_back(partOf(extentOf(loop), block.corner[loop], turns));
      block.depth = block.depth * block.turns.back();
    }
    if (!block.depth.known())
      block.depth = min(block.depth, blockDepth);
    Index numPanels = divideCeil(block.columns, width);
    if (!isConstant)
      packBlock(block, numPanels);
    else if (numTiles.known().value_or(2) > 1 &&
             numTiles.known().value_or(2) <= maxPrefetchingTiles)
      block.next = nextBlock(corner, depthBlock);

    builder.repeat(count, [&](const Index &turn) {
      Index firstRow = (firstTile + turn) * height;
      Index numRows = partOf(builder.index(nest.volume(rowLoops)), firstRow, height);
      auto rows = llvm::map_to_vector(llvm::seq(height), [&](int64_t row) {
        return builder.hide(builder.locate(a, pointOfRow(block, firstRow + min(row, numRows - 1))));
      });
      if (copiesRows)
        copyRows(block, rows);
      builder.repeat(numPanels, [&](const Index &panel) {
        Pointer kept =
            allDepthBlocks.is(1)
                ? tile
                : builder.advance(partial, (turn * blockColumns + panel * width) * height);
        runTile(block, rows, firstRow, numRows, panel, kept);
      });
    });
  }

  Point pointOfRow(const Block &block, const Index &row) {
    Point point = block.corner;
    for (auto [loop, counter] : llvm::zip(rowLoops, builder.delinearize(row, extentsOf(rowLoops))))
      point[loop] = counter;
    return point;
  }

  /// How many steps of the block come before `offset`, which counts from its corner.
  Index depthOf(const Block &block, const Point &offset) {
    Index depth;
    for (auto [loop, turns] : llvm::zip(reductions, block.turns))
      depth = depth * turns + offset[loop];
    return depth;
  }

  /// Visits the start of each run of the innermost reduction.
  void forEachRun(const Block &block, function_ref<void(const Point &offset)> visit) {
    builder.repeat(ArrayRef(reductions).drop_back(), ArrayRef(block.turns).drop_back(),
                   Point(nest.loops.size()), {}, [&](const Point &offset, const Values &) {
                     visit(offset);
                     return Values();
                   });
  }

  /// What the length of each run is a multiple of, as strips() wants to know it.
  Monomial runExtent(const Block &block) {
    return Monomial(block.turns.back().materialize(builder));
  }

  Pointer panelAt(const Block &block, const Index &panel) {
    if (!isConstant)
      return builder.advance(panels, panel * width * block.depth);
    return builder.advance(builder.locate(b, block.corner),
                           panel * width * builder.index(b.strides[n]));
  }

  Pointer nextBlock(Point corner, const Index &depthBlock) {
    Index next = depthBlock + 1;
    corner[n] = corner[n] + next / allDepthBlocks * blockColumns;
    return {builder.locate(b, cornerOf(corner, next % allDepthBlocks)).address,
            builder.getI8Type()};
  }

  void packBlock(const Block &block, const Index &numPanels) {
    // What lies in unused lanes does not matter, unless it is a subnormal that slows the others.
    if (nest.loops[n].extent.factor % width != 0) {
      Value zero = builder.load(builder.scratch(b.element, width), width);
      Pointer last = panelAt(block, numPanels - 1);
      builder.repeat(block.depth, [&](const Index &row) {
        builder.store(zero, builder.advance(last, row * width), width);
      });
    }
    // A few rows at a time, so that what is read comes in runs that the processor can prefetch.
    const Index &length = block.turns.back();
    Index rowStride = builder.index(b.strides[reductions.back()]),
          columnStride = builder.index(b.strides[n]);
    bool inGroups = !b.skipsAlong(n);
    forEachRun(block, [&](Point offset) {
      builder.repeat(inGroups ? divideCeil(length, transposedSide) : 1, [&](const Index &group) {
        offset[reductions.back()] = group * transposedSide;
        Index rows = inGroups ? partOf(length, group * transposedSide, transposedSide) : length;
        Pointer source =
            builder.advance(builder.locate(b, block.corner), builder.offsetOf(b, offset));
        builder.repeat(numPanels, [&](const Index &panel) {
          Index column = panel * width;
          Patch patch{builder.advance(source, column * columnStride),
                      rows,
                      partOf(extentOf(n), block.corner[n] + column, width),
                      rowStride,
                      columnStride,
                      runExtent(block),
                      nest.loops[n].extent};
          copyPatch(builder, patch,
                    builder.advance(panelAt(block, panel), depthOf(block, offset) * width), width);
        });
      });
    });
  }

  Value widen(const Read &read, Value value, int64_t count) {
    Type wide =
        count == 1 ? Type(builder.getI16Type()) : VectorType::get(count, builder.getI16Type());
    if (value.getType() == wide)
      return value;
    if (isa<arith::ExtSIOp>(*read.value.user_begin()))
      return arith::ExtSIOp::create(builder, wide, value);
    return arith::ExtUIOp::create(builder, wide, value);
  }

  /// Leaves in `rows` where the copies are.
  void copyRows(const Block &block, MutableArrayRef<Pointer> rows) {
    auto copies = llvm::map_to_vector(llvm::seq(height), [&](int64_t row) {
      return builder.advance(copiedRows, (blockDepth + 1) * row);
    });
    Index stride = builder.index(a.strides[reductions.back()]);
    int64_t atOnce = stride.is(1) ? lanes : 1;
    forEachRun(block, [&](const Point &offset) {
      Index from = builder.offsetOf(a, offset), to = depthOf(block, offset);
      for (const Strip &strip :
           builder.strips(0, block.turns.back(), runExtent(block), atOnce, atOnce)) {
        builder.repeat(strip.turns, [&](const Index &turn) {
          Index k = strip.start + turn * strip.lanes;
          for (auto [row, copy] : llvm::zip(rows, copies)) {
            IRMapping values;
            Value element = builder.load(builder.advance(row, from + k * stride), strip.lanes);
            values.map(a.value, element);
            if (!inPairs)
              builder.compute(nest.step, values, strip.lanes);
            Value converted = inPairs ? widen(a, element, strip.lanes) : values.lookup(copiedValue);
            builder.store(converted, builder.advance(copy, to + k), strip.lanes);
          }
        });
      }
    });
    if (inPairs)
      for (Pointer copy : copies)
        builder.store(arith::ConstantIntOp::create(builder, 0, 16),
                      builder.advance(copy, block.depth), 1);
    llvm::copy(copies, rows.begin());
  }

  /// Visits the part of the tile that lies within C.
  void forEachVector(const Block &block, const Index &firstRow, const Index &numRows,
                     const Index &panel, const Body &body,
                     function_ref<void(const Point &, Span, Pointer, const IRMapping &)> visit) {
    Index start = block.corner[n] + panel * width;
    // A width of three vectors would be computed as four.
    int64_t atOnce = llvm::isPowerOf2_64(vectors) && vectors <= 2 ? width : lanes;
    for (const Strip &strip : builder.strips(start, partOf(extentOf(n), start, width),
                                             nest.loops[n].extent, atOnce, lanes)) {
      builder.repeat(strip.turns, [&](const Index &turn) {
        Point corner = block.corner;
        corner[n] = strip.start + turn * strip.lanes;
        Span span{n, strip.lanes};
        IRMapping invariants;
        builder.readInvariants(body, corner, span, rowLoops, invariants);
        Pointer column = builder.advance(tile, corner[n] - start);
        builder.repeat(numRows, [&](const Index &row) {
          Point point = pointOfRow(block, firstRow + row);
          point[n] = corner[n];
          visit(point, span, builder.advance(column, row * width), invariants);
        });
      });
    }
  }

  /// LLVM would choose again for each vector.
  Pointer either(Value condition, Pointer one, Pointer other) {
    if (one.address == other.address)
      return one;
    return builder.hide(
        Pointer{builder.select(condition, one.address, other.address), one.element});
  }

  /// Each tile fetches its share of the panel that will take the place of this one.
  std::function<void(const Index &depth)> prefetcher(const Block &block, const Index &firstRow,
                                                     const Index &panel) {
    if (!block.next.address)
      return [](const Index &) {};
    int64_t rowBytes = width * bytesOf(b.element);
    Index pace = divideCeil(rowBytes, numTiles);
    Pointer share = builder.advance(block.next, panel * rowBytes * builder.index(b.strides[n]) +
                                                    firstRow / height * pace * block.depth);
    return [this, share = builder.hide(share), pace](const Index &depth) {
      builder.prefetch(builder.advance(share, depth * pace));
    };
  }

  /// `kept` holds the tile from one block of the depth to the next.
  void runTile(const Block &block, ArrayRef<Pointer> rows, const Index &firstRow,
               const Index &numRows, const Index &panel, Pointer kept) {
    bool isUniform = nest.start.reads.empty();
    Values running(height * vectors);
    if (isUniform)
      llvm::fill(running, builder.evaluate(nest.start, block.corner, {n, lanes}, {}).front());
    else
      builder.when(block.isFirst, [&] {
        forEachVector(block, firstRow, numRows, panel, nest.start,
                      [&](const Point &point, Span span, Pointer slot, const IRMapping &values) {
                        builder.store(builder.evaluate(nest.start, point, span, {}, values).front(),
                                      slot, span.lanes);
                      });
      });
    if (!isUniform || !allDepthBlocks.is(1)) {
      Pointer from = either(block.isFirst, tile, kept);
      for (auto [position, value] : llvm::enumerate(running)) {
        Value loaded = builder.load(builder.advance(from, position * lanes), lanes);
        value = isUniform ? builder.select(block.isFirst, value, loaded) : loaded;
      }
    }

    auto prefetch = prefetcher(block, firstRow, panel);
    Pointer lines = builder.hide(panelAt(block, panel));
    running = inPairs ? multiplyPairs(block, rows, lines, running, prefetch)
                      : multiply(block, rows, lines, running, prefetch);

    Pointer to = either(block.isLast, tile, kept);
    for (auto [position, value] : llvm::enumerate(running))
      builder.store(value, builder.advance(to, position * lanes), lanes);
    builder.when(block.isLast, [&] {
      forEachVector(block, firstRow, numRows, panel, nest.finish,
                    [&](const Point &point, Span span, Pointer slot, const IRMapping &values) {
                      builder.finish(nest, point, span, builder.load(slot, span.lanes), values);
                    });
    });
  }

  Values multiply(const Block &block, ArrayRef<Pointer> rows, Pointer panel, const Values &initial,
                  function_ref<void(const Index &)> prefetch) {
    auto step = [&](const Index &inA, const Index &depth, Values running) {
      prefetch(depth);
      Pointer line = builder.advance(panel, depth * width);
      SmallVector<IRMapping> columns(vectors);
      for (auto [position, values] : llvm::enumerate(columns)) {
        values.map(b.value, builder.load(builder.advance(line, position * lanes), lanes));
        builder.compute(nest.step, values, lanes);
      }
      for (auto [row, pointer] : llvm::enumerate(rows)) {
        Value element = builder.broadcast(builder.load(builder.advance(pointer, inA), 1), lanes);
        for (auto [position, column] : llvm::enumerate(columns)) {
          IRMapping values = column;
          Value &total = running[row * vectors + position];
          values.map(copiedValue, element);
          values.map(nest.step.running.front(), total);
          builder.compute(nest.step, values, lanes);
          total = builder.broadcast(values.lookupOrDefault(nest.step.results.front()), lanes);
        }
      }
      return running;
    };
    constexpr int64_t unroll = 2;
    if (copiesRows)
      return builder.repeat(
          block.depth, initial,
          [&](const Index &k, Values running) { return step(k, k, std::move(running)); }, unroll);
    return builder.repeat(
        reductions, block.turns, Point(nest.loops.size()), initial,
        [&](const Point &offset, Values running) {
          Index inA = builder.offsetOf(a, offset);
          return step(inA, depthOf(block, offset), std::move(running));
        },
        unroll);
  }

  /// Takes two steps at a time. After an odd depth, a zero in the copied rows cancels the second.
  Values multiplyPairs(const Block &block, ArrayRef<Pointer> rows, Pointer panel,
                       const Values &initial, function_ref<void(const Index &)> prefetch) {
    auto halves = VectorType::get(2 * lanes, builder.getI16Type()),
         sums = VectorType::get(lanes, sum);
    SmallVector<int64_t> interleaved;
    for (int64_t lane : llvm::seq(lanes))
      interleaved.append({lane, lanes + lane});
    return builder.repeat(
        divideCeil(block.depth, 2), initial, [&](const Index &pair, Values running) {
          prefetch(pair * 2);
          Pointer line = builder.advance(panel, pair * (2 * width));
          auto columns = llvm::map_to_vector(llvm::seq(vectors), [&](int64_t position) {
            Value even = builder.load(builder.advance(line, position * lanes), lanes);
            Value odd = builder.load(builder.advance(line, width + position * lanes), lanes);
            return widen(b, vector::ShuffleOp::create(builder, even, odd, interleaved), 2 * lanes);
          });
          for (auto [row, pointer] : llvm::enumerate(rows)) {
            Pointer at = builder.advance(pointer, pair * 2);
            Value both = LLVM::LoadOp::create(builder, sum, at.address, /*alignment=*/2);
            both = vector::BitCastOp::create(builder, halves, builder.broadcast(both, lanes));
            for (auto [position, column] : llvm::enumerate(columns)) {
              Value products =
                  LLVM::CallIntrinsicOp::create(builder, sums,
                                                builder.getStringAttr(nest.target.pairwiseProduct),
                                                ValueRange{both, column})
                      .getResult(0);
              Value &total = running[row * vectors + position];
              total = arith::AddIOp::create(builder, total, products);
            }
          }
          return running;
        });
  }

  KernelBuilder &builder;
  const Nest &nest;
  const Read &a, &b;
  bool isConstant;
  unsigned n;
  SmallVector<unsigned> rowLoops, reductions, batchLoops;
  int64_t height, vectors, lanes, width;
  bool inPairs, copiesRows;
  /// What the step makes of an element of A, before it meets B.
  Value copiedValue;
  Type sum;
  /// For each reduction, its turns in a block and its number of blocks; and the products of those.
  SmallVector<Index> blockTurns, numDepthBlocks;
  Index blockDepth, allDepthBlocks = 1;
  Index blockColumns, numTiles;
  Pointer tile, panels, copiedRows, partial;
};

} // namespace

SmallVector<unsigned> Contraction::rowLoops(const Nest &nest) const {
  return nest.loopsWhere([&](unsigned loop) {
    return !nest.loops[loop].isReduction && !nest.step.reads[packed].movesWith(loop);
  });
}

std::optional<Contraction> findContraction(const Nest &nest, const ConstantPacker &packer) {
  const auto &reads = nest.step.reads;
  SmallVector<unsigned> reductions = nest.reductionLoops();
  if (reads.size() != 2 || !reads[0].root || !reads[1].root || nest.step.running.size() != 1 ||
      reductions.empty() || nest.lanes() == 1 || lanesOfTile(nest) < 2 ||
      nest.step.running.front().getType().isInteger(1))
    return std::nullopt;
  double depth = nest.volume(reductions).estimate(), least = 0;
  std::optional<Contraction> best;
  for (unsigned packed : {0, 1}) {
    const Read &a = reads[1 - packed], &b = reads[packed];
    if (!llvm::all_of(reductions, [&](unsigned loop) { return b.movesWith(loop); }))
      continue;
    for (unsigned n : nest.loopsWhere([&](unsigned loop) {
           return !nest.loops[loop].isReduction && b.movesWith(loop) && !a.movesWith(loop);
         })) {
      Contraction candidate{packed, n, 0, 0, packer.canPack(nest, b)};
      double rows = nest.volume(candidate.rowLoops(nest)).estimate();
      double columns = nest.loops[n].extent.estimate();
      if (columns < minSide || (rows < minSide && !candidate.isConstant) ||
          rows * columns * depth < minVolume)
        continue;
      if (double cost = plan(nest, candidate); !best || cost <= least) {
        best = candidate;
        least = cost;
      }
    }
  }
  return best;
}

void buildContraction(KernelBuilder &builder, Nest nest, Contraction contraction,
                      ConstantPacker &packer) {
  if (contraction.isConstant) {
    packer.pack(nest, nest.step.reads[contraction.packed], contraction.n,
                contraction.vectors * lanesOfTile(nest), builder);
    nest.mergeLoops(/*onlyReductions=*/true);
  }
  Product(builder, nest, contraction).build();
}

} // namespace keel::jit
