// Copies that put an operand in the order in which a kernel reads it.

#pragma once

#include "jit/lowering/Constants.h"
#include "jit/schedule/Kernel.h"

#include <map>

namespace keel::jit {

/// The side of the squares that are transposed in registers.
inline constexpr int64_t transposedSide = 8;

/// A part of a matrix. `rowExtent` and `columnExtent` are those of the whole, as strips() needs.
struct Patch {
  Pointer corner;
  Index rows, columns, rowStride, columnStride;
  Monomial rowExtent, columnExtent;
};

/// Writes the rows of `from` contiguously, `width` apart. None of them is longer than that.
void copyPatch(KernelBuilder &builder, const Patch &from, Pointer to, int64_t width);

/// Rearranges constants while compiling.
class ConstantPacker {
public:
  explicit ConstantPacker(Constants &constants) : constants(constants) {}

  /// Whether `read` is of a constant, and a copy of what it reads would be no larger.
  bool canPack(const Nest &nest, const Read &read) const;

  /// Points `read` to a copy in which the other loops that it moves with come in their order, and
  /// `loop` last. With a `panel` width, `loop` is cut in pieces of that size, the last one padded
  /// with zeros, and the reductions run within each piece. Its stride is then right only from the
  /// start of one piece to that of the next.
  void pack(const Nest &nest, Read &read, unsigned loop, std::optional<int64_t> panel,
            mlir::ImplicitLocOpBuilder &caller);

private:
  Constants &constants;
  /// By the address of the first element and the loops. Layers may share their weights.
  std::map<std::pair<const char *, std::vector<int64_t>>, mlir::memref::GlobalOp> copies;
};

} // namespace keel::jit
