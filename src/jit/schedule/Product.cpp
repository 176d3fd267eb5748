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

#include "jit/schedule/Product.h"

#include "jit/lowering/Checker.h"
#include "jit/schedule/Tile.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// The depth of a block. Where rows are copied, a shallower and so a wider block has the copies of
/// A serve longer, and those of B read longer runs.
constexpr int64_t directDepth = 1024, copiedDepth = 320;
/// With more tiles, the wait of the first one for its weights does not show.
constexpr int64_t maxPrefetchingTiles = 48;
/// How many rows of tiles are kept from one block of the depth to the next.
constexpr int64_t maxKeptTiles = 192;
constexpr int64_t cacheLine = 64;

class Product {
public:
  Product(KernelBuilder &builder, const Nest &nest, const Contraction &contraction)
      : builder(builder), nest(nest), registers(builder, nest, contraction),
        a(nest.step.reads[1 - contraction.packed]), b(nest.step.reads[contraction.packed]),
        isConstant(contraction.isConstant), n(contraction.n), rowLoops(contraction.rowLoops(nest)),
        reductions(nest.reductionLoops()), batchLoops(nest.loopsWhere([&](unsigned loop) {
          return loop != n && !nest.loops[loop].isReduction && !llvm::is_contained(rowLoops, loop);
        })),
        height(contraction.rows), vectors(contraction.vectors), lanes(contraction.lanes),
        width(vectors * lanes), cyclesOfStep(contraction.cyclesOfStep()),
        sum(nest.step.running.front().getType()) {
    double stride = a.strides[reductions.back()].estimate() * double(bytesOf(a.element));
    copiesRows = registers.convertsRows() || (stride > cacheLine && !isShort(reductions.back()));
  }

  void build() {
    chooseBlocks();
    Index rows = builder.index(nest.volume(rowLoops)), columns = builder.extentOf(nest, n);
    numTiles = divideCeil(rows, height);
    SmallVector<Index> extents = builder.extentsOf(nest, batchLoops);
    extents.append({divideCeil(columns, blockColumns), numTiles});
    Index work = builder.index(nest.volume(batchLoops)) * numTiles * divideCeil(columns, width) *
                 (builder.index(nest.volume(reductions)) + 1) * cyclesOfStep;
    Index panelsSize = blockColumns * blockDepth + width, rowsSize = blockDepth * height + height;
    for (const Index &blocks : numDepthBlocks)
      allDepthBlocks = allDepthBlocks * blocks;
    bool isOneGroup = allDepthBlocks.is(1) || numTiles.bound() <= maxKeptTiles;
    Index tilesAtOnce = isOneGroup ? numTiles : evenBlock(numTiles, maxKeptTiles);
    Index partialSize = tilesAtOnce * height * blockColumns;

    builder.build(extents, work, [&](const Point &first, const Index &count) {
      tile = builder.scratch(sum, height * width);
      if (!isConstant)
        panels = builder.scratch(b.element, panelsSize);
      if (copiesRows)
        copiedRows = builder.scratch(registers.convertedType(), rowsSize);
      if (!allDepthBlocks.is(1))
        partial = builder.scratch(sum, partialSize);
      Point corner(nest.loops.size());
      for (auto [loop, counter] : llvm::zip(batchLoops, first))
        corner[loop] = counter;
      corner[n] = first[batchLoops.size()] * blockColumns;
      builder.repeat(isOneGroup ? 1 : divideCeil(count, tilesAtOnce), [&](const Index &group) {
        Index skipped = group * tilesAtOnce,
              tiles = isOneGroup ? count : min(count - skipped, tilesAtOnce);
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
      Index extent = max(builder.extentOf(nest, loop), 1), turns = evenBlock(extent, left);
      if (loop == reductions.back())
        turns = min(min(divideCeil(turns, transposedSide) * transposedSide, extent), most);
      blockTurns.insert(blockTurns.begin(), turns);
      numDepthBlocks.insert(numDepthBlocks.begin(), divideCeil(extent, turns));
      blockDepth = min(blockDepth * turns, most);
      left = left / extent;
    }
    Index mostPanels = Index(nest.target.blockBytes / (width * bytesOf(b.element))) / blockDepth;
    blockColumns = evenBlock(divideCeil(builder.extentOf(nest, n), width), mostPanels) * width;
  }

  /// The first point of the `position`th block of the depth, in the batch and columns of `corner`.
  Point cornerOf(Point corner, const Index &position) {
    for (auto [loop, turns, counter] :
         llvm::zip(reductions, blockTurns, builder.delinearize(position, numDepthBlocks)))
      corner[loop] = counter * turns;
    return corner;
  }

  void runBlock(const Point &corner, const Index &depthBlock, const Index &firstTile,
                const Index &count) {
    Block block{cornerOf(corner, depthBlock),
                {},
                1,
                partOf(builder.extentOf(nest, n), corner[n], blockColumns),
                builder.equal(depthBlock, 0),
                builder.equal(depthBlock, allDepthBlocks - 1),
                {}};
    for (auto [loop, turns] : llvm::zip(reductions, blockTurns)) {
      block.turns.push_back(partOf(builder.extentOf(nest, loop), block.corner[loop], turns));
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
    for (auto [loop, counter] :
         llvm::zip(rowLoops, builder.delinearize(row, builder.extentsOf(nest, rowLoops))))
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
      Pointer last = panelAt(block, numPanels - 1);
      builder.repeat(block.depth, [&](const Index &row) {
        builder.clear(builder.advance(last, row * width), width);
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
                      partOf(builder.extentOf(nest, n), block.corner[n] + column, width),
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
            Value elements = builder.load(builder.advance(row, from + k * stride), strip.lanes);
            builder.store(registers.convert(elements, strip.lanes), builder.advance(copy, to + k),
                          strip.lanes);
          }
        });
      }
    });
    if (registers.depthOfStep() == 2)
      for (Pointer copy : copies)
        builder.clear(builder.advance(copy, block.depth), 1);
    llvm::copy(copies, rows.begin());
  }

  /// Visits the part of the tile that lies within C.
  void forEachVector(const Block &block, const Index &firstRow, const Index &numRows,
                     const Index &panel, const Body &body,
                     function_ref<void(const Point &, Span, Pointer, const IRMapping &)> visit) {
    Index start = block.corner[n] + panel * width;
    // More would make the code longer, and three would be computed as four.
    int64_t atOnce = vectors <= 2 ? width : lanes;
    for (const Strip &strip : builder.strips(start, partOf(builder.extentOf(nest, n), start, width),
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
    running = multiply(block, rows, lines, running, prefetch);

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
      auto elements =
          llvm::map_to_vector(rows, [&](Pointer row) { return builder.advance(row, inA); });
      return registers.step(elements, builder.advance(panel, depth * width), std::move(running));
    };
    constexpr int64_t unroll = 2;
    if (copiesRows) {
      int64_t atOnce = registers.depthOfStep();
      auto stepOfCopies = [&](const Index &turn, Values running) {
        Index k = turn * atOnce;
        return step(k, k, std::move(running));
      };
      return builder.repeat(divideCeil(block.depth, atOnce), initial, stepOfCopies,
                            unroll / atOnce);
    }
    auto stepInPlace = [&](const Point &offset, Values running) {
      Index inA = builder.offsetOf(a, offset);
      return step(inA, depthOf(block, offset), std::move(running));
    };
    return builder.repeat(reductions, block.turns, Point(nest.loops.size()), initial, stepInPlace,
                          unroll);
  }

  KernelBuilder &builder;
  const Nest &nest;
  Tile registers;
  const Read &a, &b;
  bool isConstant;
  unsigned n;
  SmallVector<unsigned> rowLoops, reductions, batchLoops;
  int64_t height, vectors, lanes, width, cyclesOfStep;
  bool copiesRows;
  Type sum;
  /// For each reduction, its turns in a block and its number of blocks; and the products of those.
  SmallVector<Index> blockTurns, numDepthBlocks;
  Index blockDepth, allDepthBlocks = 1;
  Index blockColumns, numTiles;
  Pointer tile, panels, copiedRows, partial;
};

} // namespace

void buildProduct(KernelBuilder &builder, Nest nest, const Contraction &contraction,
                  ConstantPacker &packer) {
  if (contraction.isConstant) {
    packer.pack(nest, nest.step.reads[contraction.packed], contraction.n,
                contraction.vectors * contraction.lanes, builder);
    nest.mergeLoops(/*onlyReductions=*/true);
  }
  Product(builder, nest, contraction).build();
}

} // namespace keel::jit
