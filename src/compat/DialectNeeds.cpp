#include "compat/DialectNeeds.h"

#include "mlir/IR/Dialect.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"

using namespace mlir;

namespace keel {
namespace {

static_assert(LLVM_VERSION_MAJOR == 22, "survey the libraries again, with `nm -uC`");

struct Row {
  StringLiteral name;
  StringLiteral loads = "";
  DialectNeed need = DialectNeed::Folding;
};

/// The dialects whose ops each one's library builds, but for those that it only rebuilds.
constexpr Row dialects[] = {
    {"affine", "arith"},
    {"arith", "ub"},
    {"bufferization", "arith memref tensor"},
    {"builtin"},
    {"cf", "arith"},
    {"complex", "arith"},
    {"func", "cf"},
    {"gpu", "arith math"},
    {"index"},
    {"linalg", "affine arith complex math memref tensor"},
    {"llvm"},
    {"math", "arith"},
    {"memref", "arith"},
    {"scf", "arith cf"},
    {"tensor", "affine arith complex"},
    {"ub"},
    {"vector", "arith"},
};

constexpr Row passes[] = {
    {"canonicalize"},
    {"control-flow-sink", "", DialectNeed::None},
    {"convert-arith-to-llvm", "llvm"},
    {"convert-cf-to-llvm", "llvm"},
    {"convert-func-to-llvm", "llvm"},
    {"convert-index-to-llvm", "llvm"},
    {"convert-math-to-llvm", "llvm"},
    {"convert-scf-to-cf", "cf"},
    {"convert-ub-to-llvm", "llvm"},
    {"cse", "", DialectNeed::None},
    {"finalize-memref-to-llvm", "llvm"},
    {"inline"},
    {"loop-invariant-code-motion", "", DialectNeed::None},
    {"lower-affine", "memref scf vector"},
    {"reconcile-unrealized-casts", "", DialectNeed::None},
    {"sccp"},
    {"strip-debuginfo", "", DialectNeed::None},
    {"symbol-dce", "", DialectNeed::None},
    {"symbol-privatize", "", DialectNeed::None},
    {"topological-sort", "", DialectNeed::None},
};

/// Null if `name` has no row.
const Row *loadRow(MLIRContext &context, ArrayRef<Row> table, StringRef name) {
  const Row *row = llvm::find_if(table, [&](const Row &each) { return each.name == name; });
  if (row == table.end())
    return nullptr;
  if (!row->loads.empty())
    for (StringRef dialect : llvm::split(row->loads, ' '))
      context.getOrLoadDialect(dialect);
  return row;
}

} // namespace

bool loadForFolding(MLIRContext &context) {
  for (size_t seen = 0;;) {
    std::vector<Dialect *> loaded = context.getLoadedDialects();
    if (std::exchange(seen, loaded.size()) == loaded.size())
      return true;
    for (Dialect *dialect : loaded)
      if (!loadRow(context, dialects, dialect->getNamespace()))
        return false;
  }
}

DialectNeed loadForPipeline(MLIRContext &context, StringRef pipeline) {
  DialectNeed need = DialectNeed::None;
  auto isBetween = [](char c) { return c == ',' || c == ')' || llvm::isSpace(c); };
  while (!(pipeline = pipeline.drop_while(isBetween)).empty()) {
    StringRef name =
        pipeline.take_until([&](char c) { return c == '(' || c == '{' || isBetween(c); });
    pipeline = pipeline.drop_front(name.size()).drop_while(llvm::isSpace);
    if (pipeline.consume_front("(")) {
      context.getOrLoadDialect(name.split('.').first);
      continue;
    }
    const Row *pass = loadRow(context, passes, name);
    if (!pass)
      return DialectNeed::All;
    need = std::max(need, pass->need);
    if (!pipeline.consume_front("{"))
      continue;
    auto [options, rest] = pipeline.split('}');
    // Such options may hold other passes, or hide a brace.
    if (pass->name == "inline" || options.find_first_of("{\"'") != StringRef::npos)
      return DialectNeed::All;
    pipeline = rest;
  }
  return need;
}

} // namespace keel
