#include "Probe.h"

#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

#include "ProbeDialect.cpp.inc"
#include "ProbeEnums.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "ProbeTypes.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "ProbeAttrs.cpp.inc"

#define GET_OP_CLASSES
#include "Probe.cpp.inc"

namespace {
#include "Patterns.inc"
} // namespace

void probe::ProbeDialect::initialize() {
  addTypes<BoxType, GridType, TokenType>();
  addAttributes<RangeAttr, RecordAttr, SidesAttr, WideAttr>();
  addOperations<FlipOp, ReadOp>();
}

mlir::Type probe::BoxType::parse(mlir::AsmParser &parser) {
  Type content;
  if (parser.parseLess() || parser.parseType(content) || parser.parseGreater())
    return {};
  return get(content);
}

void probe::BoxType::print(mlir::AsmPrinter &printer) const {
  printer << '<' << getContent() << '>';
}

void probe::FlipOp::getCanonicalizationPatterns(mlir::RewritePatternSet &patterns,
                                                mlir::MLIRContext *) {
  populateWithGenerated(patterns);
}

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Probe", "2",
          [](mlir::DialectRegistry *registry) { registry->insert<probe::ProbeDialect>(); }};
}
