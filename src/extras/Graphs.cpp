#include "extras/Graphs.h"

#include "ir/Source.h"
#include "lifetime/Edit.h"

#include "mlir/IR/AsmState.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

using namespace mlir;

namespace keel {
namespace {

// Together these keep a label within the 16 kB that Graphviz reads as one string.
constexpr size_t maxLineLength = 100, maxOpsInNode = 28;
constexpr int64_t maxElements = 8;

constexpr StringLiteral preamble = R"(digraph {
  graph [nodesep=0.3, ranksep=0.35];
  node [shape=box, style="rounded,filled", fontname="monospace", fontsize=10, height=0.3,
        margin="0.14,0.07", color="#6e7781", fillcolor="#f6f8fa"];
  edge [fontname="monospace", fontsize=9, color="#6e7781", arrowsize=0.7];
)";
constexpr StringLiteral plain = "", input = R"(, fillcolor="#ddf4ff")",
                        outside = R"(, style="rounded,dashed")";

/// `text` as one line of a label, in which nothing has a meaning to Graphviz.
std::string labelLine(StringRef text) {
  SmallVector<StringRef> parts;
  text.split(parts, '\n');
  for (StringRef &part : parts)
    part = part.trim();
  std::string line = llvm::join(parts, " ");
  if (line.size() > maxLineLength) {
    size_t end = maxLineLength - 1;
    while (end && (line[end] & 0xC0) == 0x80)
      --end;
    line.replace(end, std::string::npos, "…");
  }
  std::string escaped;
  for (char c : llvm::json::isUTF8(line) ? line : llvm::json::fixUTF8(line)) {
    if (c == '"' || c == '\\')
      escaped += {'\\', c};
    else if (c == '&')
      escaped += "&amp;";
    else
      escaped += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
  }
  return escaped + "\\l";
}

class GraphWriter {
public:
  GraphWriter(AsmState &state, raw_ostream &out) : state(state), out(out) {}

  void writeControlFlow(Region &region) {
    for (Block &block : region)
      node(&block, labelOf(block), block.isEntryBlock() ? input : plain);
    for (Block &block : region)
      for (Operation &op : block)
        for (auto [index, successor] : llvm::enumerate(op.getSuccessors())) {
          if (!ids.contains(successor))
            node(successor, labelLine("a block of another region"), outside);
          edge(&block, successor, numbered(index, op.getNumSuccessors()));
        }
  }

  void writeDataFlow(Block &block) {
    for (BlockArgument argument : block.getArguments())
      node(argument.getAsOpaquePointer(), labelLine(typedName(argument)), input);
    for (Operation &op : block)
      node(&op, labelOf(op), plain);
    for (Operation &op : block) {
      for (auto [index, operand] : llvm::enumerate(op.getOperands()))
        edge(sourceOf(operand, block), &op, numbered(index, op.getNumOperands()));
      for (Value value : capturedBy(op))
        edge(sourceOf(value, block), &op, "style=dashed");
    }
  }

private:
  /// The values from outside `op` that the ops inside it use.
  static llvm::SetVector<Value> capturedBy(Operation &op) {
    llvm::SetVector<Value> captured;
    for (Region &region : op.getRegions())
      region.walk([&](Operation *user) {
        for (Value value : user->getOperands()) {
          Region *home = value.getParentRegion();
          if (!home || !op.isAncestor(home->getParentOp()))
            captured.insert(value);
        }
      });
    return captured;
  }

  static std::string numbered(size_t index, size_t count) {
    return count > 1 ? llvm::formatv("label=\" {0}\"", index).str() : "";
  }

  /// The node that `value` comes from, which is made if it is outside `block`.
  const void *sourceOf(Value value, Block &block) {
    if (Operation *definer = value.getDefiningOp(); definer && definer->getBlock() == &block)
      return definer;
    if (!ids.contains(value.getAsOpaquePointer()))
      node(value.getAsOpaquePointer(), labelLine(typedName(value)), outside);
    return value.getAsOpaquePointer();
  }

  std::string typedName(Value value) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    value.printAsOperand(stream, state);
    stream << ": " << value.getType();
    return text;
  }

  std::string labelOf(Operation &op) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    op.print(stream, state);
    return labelLine(text);
  }

  std::string labelOf(Block &block) {
    std::string header;
    llvm::raw_string_ostream stream(header);
    block.printAsOperand(stream, state);
    if (block.getNumArguments()) {
      stream << "(";
      llvm::interleaveComma(block.getArguments(), stream,
                            [&](Value argument) { stream << typedName(argument); });
      stream << ")";
    }
    std::string label = labelLine(header + ":");
    size_t count = block.getOperations().size();
    for (auto [index, op] : llvm::enumerate(block)) {
      if (count <= maxOpsInNode || index < maxOpsInNode - 2 || index + 1 == count)
        label += "  " + labelOf(op);
      else if (index + 2 == count)
        label += "  " + labelLine(llvm::formatv("… {0} more ops", count - maxOpsInNode + 1).str());
    }
    return label;
  }

  void node(const void *key, StringRef label, StringRef style) {
    unsigned id = ids.size();
    ids[key] = id;
    out << "  n" << id << " [label=\"" << label << '"' << style << "];\n";
  }

  void edge(const void *from, const void *to, StringRef attributes) {
    out << "  n" << ids.at(from) << " -> n" << ids.at(to);
    if (!attributes.empty())
      out << " [" << attributes << "]";
    out << ";\n";
  }

  AsmState &state;
  raw_ostream &out;
  llvm::DenseMap<const void *, unsigned> ids;
};

/// Values have the names that printing `owner` gives them.
std::string writeGraph(const OpRef &owner, function_ref<void(GraphWriter &)> write) {
  OpPrintingFlags flags;
  flags.elideLargeElementsAttrs(maxElements).skipRegions();
  return printPart(owner, flags, [&](raw_ostream &out, AsmState &state) {
    GraphWriter writer(state, out);
    out << preamble;
    write(writer);
    out << "}\n";
  });
}

} // namespace

std::string controlFlowGraph(const RegionRef &ref) {
  Region &region = ref.get();
  return writeGraph(ref.op, [&](GraphWriter &writer) { writer.writeControlFlow(region); });
}

std::string dataFlowGraph(const BlockRef &ref) {
  Block *block = ref.get();
  return writeGraph(regionOf(ref).op, [&](GraphWriter &writer) { writer.writeDataFlow(*block); });
}

} // namespace keel
