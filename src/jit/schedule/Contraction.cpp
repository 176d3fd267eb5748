#include "jit/schedule/Contraction.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// A product with a shorter side, or with fewer multiplications, runs faster without packing.
constexpr double minSide = 4, minVolume = 4096;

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
  constexpr double perTile = 16, awkward = 1.01;
  unsigned n = contraction.n;
  SmallVector<unsigned> rowLoops = contraction.rowLoops(nest);
  double rows = nest.volume(rowLoops).estimate(), columns = nest.loops[n].extent.estimate();
  double depth = nest.volume(nest.reductionLoops()).estimate(), lanes = double(contraction.lanes);
  if (!nest.volume(rowLoops).isKnown())
    rows = std::ceil(rows / 840) * 840; // No tile wastes any of those.
  if (!nest.loops[n].extent.isKnown())
    columns = std::ceil(columns / 512) * 512;

  double least = std::numeric_limits<double>::infinity();
  for (int64_t height = 1; height <= maxRows; ++height) {
    for (int64_t vectors = 1; vectors <= maxVectors; ++vectors) {
      // Three vectors are awkward to pack at run time, and leave no register for a conversion.
      bool isPlain = contraction.isConstant && costOf(nest.step) <= 3;
      if ((height + 1) * vectors + 1 > nest.target.numVectorRegisters ||
          (!llvm::isPowerOf2_64(vectors) && !isPlain))
        continue;
      double tiles =
          std::ceil(rows / double(height)) * std::ceil(columns / double(vectors) / lanes);
      double cycles = tiles * (depth * cyclesOfTile(height, vectors) + perTile) *
                      (llvm::isPowerOf2_64(vectors) ? 1 : awkward);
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

} // namespace

SmallVector<unsigned> Contraction::rowLoops(const Nest &nest) const {
  return nest.loopsWhere([&](unsigned loop) {
    return !nest.loops[loop].isReduction && !nest.step.reads[packed].movesWith(loop);
  });
}

int64_t Contraction::cyclesOfStep() const { return int64_t(cyclesOfTile(rows, vectors)); }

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
      Contraction candidate{packed, n, 0, 0, lanesOfTile(nest), packer.canPack(nest, b)};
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

} // namespace keel::jit
