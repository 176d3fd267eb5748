#include "compat/PassOptions.h"

#include "compat/Limits.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"

#include <cmath>

using namespace mlir;

namespace keel {
namespace {

// An entry cannot be registered again. An explicit instantiation may name its private builder.
PassRegistryFunction &builderOf(PassRegistryEntry &entry);

template <auto member>
struct BuilderAccess {
  friend PassRegistryFunction &builderOf(PassRegistryEntry &entry) { return entry.*member; }
};
template struct BuilderAccess<&PassRegistryEntry::builder>;

/// One use of a pass.
struct Use {
  StringRef anchor;
  SmallVector<std::pair<StringRef, StringRef>> options;

  bool has(StringRef option) const {
    return llvm::is_contained(llvm::make_first_range(options), option);
  }

  SmallVector<StringRef> words(StringRef option) const {
    SmallVector<StringRef> words;
    for (auto [name, value] : options)
      if (name == option)
        llvm::SplitString(value, words, ",{}\"' ");
    return words;
  }

  /// MLIR refuses the words that are no numbers.
  SmallVector<int64_t> numbers(StringRef option) const {
    SmallVector<int64_t> numbers;
    for (StringRef word : words(option))
      if (int64_t number = 0; llvm::to_integer(word, number))
        numbers.push_back(number);
    return numbers;
  }
};

/// Gives what is wrong, or nothing.
using Check = std::function<std::string(const Use &)>;

Check positive(const char *option) {
  return [=](const Use &use) -> std::string {
    if (llvm::all_of(use.numbers(option), [](int64_t number) { return number > 0; }))
      return {};
    return llvm::formatv("'{0}' must be positive", option);
  };
}

Check bounded(const char *option, int64_t most = maxCopies, const char *unless = "") {
  return [=](const Use &use) -> std::string {
    if (use.has(unless) ||
        llvm::all_of(use.numbers(option), [=](int64_t number) { return number <= most; }))
      return {};
    return llvm::formatv("'{0}' must be at most {1}", option, most);
  };
}

/// Each round unrolls the loops that the one before has unrolled. A factor of -1 leaves none.
std::string checkUnrollRounds(const Use &use) {
  constexpr int64_t defaultFactor = 4;
  SmallVector<int64_t> factors = use.numbers("unroll-factor"),
                       rounds = use.numbers("unroll-num-reps");
  int64_t factor = factors.empty() ? defaultFactor : factors.back();
  if (rounds.empty() || factor < 0)
    return {};
  int64_t most = std::max(1.0, std::log2(maxCopies) / std::log2(std::max<int64_t>(factor, 2)));
  if (rounds.back() <= most)
    return {};
  return llvm::formatv("'unroll-num-reps' must be at most {0} with a factor of {1}", most, factor);
}

std::string checkSparsifier(const Use &use) {
  if (use.has("gpu-triple") && use.words("gpu-chip").empty())
    return "'gpu-triple' needs a 'gpu-chip'";
  if (llvm::is_contained(use.words("sparse-emit-strategy"), "debug-interface"))
    return "'sparse-emit-strategy=debug-interface' makes nothing that the pipeline can lower";
  return {};
}

std::string checkMatmulPacking(const Use &use) {
  SmallVector<int64_t> order = use.numbers("mnk-order");
  llvm::sort(order);
  if (!order.empty() && order != SmallVector<int64_t>{0, 1, 2})
    return "'mnk-order' must be a permutation of 0, 1 and 2";
  static_assert(LLVM_VERSION_MAJOR == 22, "see whether the pass still reads past this list");
  if (size_t count = use.numbers("mnk-padded-multiples").size(); count && count < 3)
    return "'mnk-padded-multiples' must have three numbers";
  return {};
}

std::string checkChip(const Use &use) {
  return use.has("chip") && use.words("chip").empty() ? "'chip' must not be empty" : "";
}

/// The pass manager would go on with the function that the pass has erased.
std::string checkFunctionSurvives(const Use &use) {
  SmallVector<StringRef> dialects = use.words("filter-dialects");
  if (use.anchor != "func.func" || (!dialects.empty() && !llvm::is_contained(dialects, "func")))
    return {};
  return "it replaces each func.func, so it must run on the module around them";
}

/// Its one option has no name for its default, with which it changes nothing.
constexpr StringLiteral visibilityPass = "llvm-use-default-visibility";

void dropIdleVisibilityPass() {
  PassRegistryFunction &builder =
      builderOf(const_cast<PassInfo &>(*PassInfo::lookup(visibilityPass)));
  builder = [add = std::move(builder)](OpPassManager &manager, StringRef options, auto fail) {
    return options.trim().empty() ? success() : add(manager, options, fail);
  };
}

} // namespace

bool hasUnprintableDefault(StringRef pass) { return pass == visibilityPass; }

SmallVector<std::pair<StringRef, StringRef>> splitOptions(StringRef text) {
  SmallVector<std::pair<StringRef, StringRef>> options;
  while (!(text = text.ltrim()).empty()) {
    int depth = 0;
    char quote = 0;
    StringRef option = text.take_until([&](char c) {
      if (quote)
        quote = c == quote ? 0 : quote;
      else if (c == '"' || c == '\'')
        quote = c;
      else
        depth += (c == '{') - (c == '}');
      return !quote && !depth && llvm::isSpace(c);
    });
    options.push_back(option.split('='));
    text = text.drop_front(option.size());
  }
  return options;
}

void attachPassChecks() {
  dropIdleVisibilityPass();
  const std::pair<StringRef, Check> rules[] = {
      {"affine-loop-tile", positive("tile-sizes")},
      {"affine-loop-unroll", bounded("unroll-factor", maxCopies, /*unless=*/"unroll-up-to-factor")},
      {"affine-loop-unroll", checkUnrollRounds},
      {"affine-loop-unroll-jam", bounded("unroll-jam-factor")},
      {"convert-func-to-spirv convert-scf-to-spirv convert-tensor-to-spirv convert-to-emitc "
       "convert-to-llvm",
       checkFunctionSurvives},
      {"convert-index-to-llvm gpu-lower-to-nvvm-pipeline", bounded("index-bitwidth", 64)},
      {"linalg-block-pack-matmul", positive("block-factors")},
      {"linalg-block-pack-matmul", checkMatmulPacking},
      {"nvvm-attach-target", checkChip},
      {"sparse-vectorization sparsification-and-bufferization sparsifier", bounded("vl")},
      {"sparsifier", checkSparsifier},
  };
  for (const auto &[names, check] : rules)
    for (StringRef name : llvm::split(names, ' ')) {
      const PassRegistryEntry *entry = PassInfo::lookup(name);
      if (!entry)
        entry = PassPipelineInfo::lookup(name);
      PassRegistryFunction &builder = builderOf(const_cast<PassRegistryEntry &>(*entry));
      builder = [name, check, add = std::move(builder)](OpPassManager &manager, StringRef options,
                                                        auto fail) {
        std::string fault = check({manager.getOpAnchorName(), splitOptions(options)});
        return fault.empty() ? add(manager, options, fail) : fail(name + ": " + fault);
      };
    }
}

} // namespace keel
