#include "jit/schedule/Packing.h"

#include "jit/lowering/Checker.h"

#include <cstring>

using namespace mlir;

namespace keel::jit {
namespace {

/// Swaps ever smaller squares across the diagonal, each time by two shuffles for two rows.
void transpose(KernelBuilder &builder, MutableArrayRef<Value> rows) {
  int64_t side = rows.size();
  for (int64_t half = side / 2; half > 0; half /= 2) {
    SmallVector<int64_t> upper, lower;
    for (int64_t lane : llvm::seq(side)) {
      upper.push_back(lane & half ? side + lane - half : lane);
      lower.push_back(upper.back() + half);
    }
    for (int64_t row : llvm::seq(side)) {
      if (row & half)
        continue;
      Value a = rows[row], b = rows[row + half];
      rows[row] = vector::ShuffleOp::create(builder, a, b, upper);
      rows[row + half] = vector::ShuffleOp::create(builder, a, b, lower);
    }
  }
}

void copyTransposed(KernelBuilder &builder, const Patch &from, Pointer to, int64_t width) {
  constexpr int64_t side = transposedSide, prefetchedBytes = 128;
  auto source = [&](const Index &row, const Index &column) {
    return builder.advance(from.corner, column * from.columnStride + row);
  };
  builder.repeat(from.columns / side, [&](const Index &across) {
    builder.repeat(from.rows / side, [&](const Index &down) {
      Index row = down * side, column = across * side;
      Pointer corner = source(row, column), target = builder.advance(to, row * width + column);
      auto lines = llvm::map_to_vector(llvm::seq(side), [&](int64_t line) {
        Pointer start = builder.advance(corner, from.columnStride * line);
        // The processor cannot follow this many lines at once.
        builder.prefetch(builder.advance(start, prefetchedBytes / bytesOf(to.element)));
        return builder.load(start, side);
      });
      transpose(builder, lines);
      for (auto [line, value] : llvm::enumerate(lines))
        builder.store(value, builder.advance(target, line * width), side);
    });
  });

  auto copyEdge = [&](const Index &row, const Index &rows, const Index &column,
                      const Index &columns) {
    builder.repeat(columns, [&](const Index &across) {
      builder.repeat(rows, [&](const Index &down) {
        Value element = builder.load(source(row + down, column + across), 1);
        builder.store(element, builder.advance(to, (row + down) * width + (column + across)), 1);
      });
    });
  };
  if (from.rowExtent.factor % side != 0)
    copyEdge(from.rows - from.rows % side, from.rows % side, 0, from.columns);
  if (from.columnExtent.factor % side != 0)
    copyEdge(0, from.rows, from.columns - from.columns % side, from.columns % side);
}

struct Axis {
  int64_t extent, from, to;
};

template <typename Word>
void copyStrided(ArrayRef<Axis> axes, const char *from, char *to) {
  const Axis &axis = axes.front();
  for (int64_t turn : llvm::seq(axis.extent)) {
    const char *source = from + turn * axis.from * int64_t(sizeof(Word));
    char *target = to + turn * axis.to * int64_t(sizeof(Word));
    if (axes.size() == 1)
      std::memcpy(target, source, sizeof(Word));
    else
      copyStrided<Word>(axes.drop_front(), source, target);
  }
}

auto copierFor(int64_t bytes) {
  return bytes == 1   ? copyStrided<uint8_t>
         : bytes == 2 ? copyStrided<uint16_t>
         : bytes == 4 ? copyStrided<uint32_t>
                      : copyStrided<uint64_t>;
}

} // namespace

void copyPatch(KernelBuilder &builder, const Patch &from, Pointer to, int64_t width) {
  if (from.rowStride.is(1) && !from.columnStride.is(1) && width >= transposedSide)
    return copyTransposed(builder, from, to, width);
  bool isContiguous = from.columnStride.is(1);
  for (const Strip &strip :
       builder.strips(0, from.columns, from.columnExtent, isContiguous ? width : 1, 1)) {
    builder.repeat(strip.turns, [&](const Index &turn) {
      Index column = strip.start + turn * strip.lanes;
      builder.repeat(from.rows, [&](const Index &row) {
        Pointer source =
            builder.advance(from.corner, row * from.rowStride + column * from.columnStride);
        Value values = builder.load(source, strip.lanes);
        builder.store(values, builder.advance(to, row * width + column), strip.lanes);
      });
    });
  }
}

bool ConstantPacker::canPack(const Nest &nest, const Read &read) const {
  std::optional<ArrayRef<char>> bytes = read.root ? constants.bytesIn(read.root) : std::nullopt;
  if (!bytes || !read.offset.isKnown() || !read.element.isIntOrIndexOrFloat())
    return false;
  // Code behind a check that fails may reach anywhere.
  double least = double(read.offset.factor), greatest = least, count = 1;
  for (auto [loop, stride] : llvm::zip(nest.loops, read.strides)) {
    if (stride == 0)
      continue;
    if (!stride.isKnown() || !loop.extent.isKnown() || loop.extent.factor <= 0)
      return false;
    (stride.factor < 0 ? least : greatest) +=
        double(stride.factor) * double(loop.extent.factor - 1);
    count *= double(loop.extent.factor);
  }
  auto size = double(bytes->size()) / double(bytesOf(read.element));
  return least >= 0 && greatest < size && count <= size;
}

void ConstantPacker::pack(const Nest &nest, Read &read, unsigned loop, std::optional<int64_t> panel,
                          ImplicitLocOpBuilder &caller) {
  int64_t bytes = bytesOf(read.element), extent = nest.loops[loop].extent.factor;
  int64_t stride = read.strides[loop].factor, width = panel.value_or(extent);
  const char *source = constants.bytesIn(read.root)->data() + read.offset.factor * bytes;

  SmallVector<Axis> axes = {{width, stride, 1}};
  int64_t count = width;
  auto place = [&](bool reductions) {
    for (unsigned other : llvm::reverse(llvm::seq<unsigned>(nest.loops.size()))) {
      if (other == loop || !read.movesWith(other) || nest.loops[other].isReduction != reductions)
        continue;
      axes.insert(axes.begin(),
                  {nest.loops[other].extent.factor, read.strides[other].factor, count});
      read.strides[other] = count;
      count *= axes.front().extent;
    }
  };
  place(/*reductions=*/true);
  int64_t panelSize = count, numPanels = llvm::divideCeilSigned(extent, width);
  count *= numPanels;
  place(/*reductions=*/false);
  read.strides[loop] = panel ? panelSize / width : 1;
  read.offset = 0;

  std::vector<int64_t> key = {bytes, extent, panel.value_or(0)};
  for (const Axis &axis : axes)
    llvm::append_values(key, axis.extent, axis.from, axis.to);
  memref::GlobalOp &copy = copies[{source, std::move(key)}];
  if (!copy) {
    // One row more, which a kernel that takes two at a time may read.
    MutableArrayRef<char> target;
    std::tie(copy, target) =
        constants.create(caller.getLoc(), MemRefType::get(count + panel.value_or(0), read.element));
    for (int64_t piece : llvm::seq(numPanels)) {
      axes.back().extent = std::min(width, extent - piece * width);
      copierFor(bytes)(axes, source + piece * width * stride * bytes,
                       target.data() + piece * panelSize * bytes);
    }
  }
  read.root = memref::GetGlobalOp::create(caller, copy.getType(), copy.getName());
}

} // namespace keel::jit
