#include "jit/lowering/Origin.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// Tells our OpaqueLocs, which hold an OperationName, from any others.
struct Origin {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Origin)
};

OpaqueLoc findOrigin(Location whole) {
  OpaqueLoc found;
  whole->walk([&](Location location) {
    if (auto opaque = dyn_cast<OpaqueLoc>(location);
        opaque && opaque.getUnderlyingTypeID() == TypeID::get<Origin>())
      found = opaque;
    return found ? WalkResult::interrupt() : WalkResult::advance();
  });
  return found;
}

StringRef nameIn(OpaqueLoc origin) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto *name = reinterpret_cast<void *>(origin.getUnderlyingLocation());
  return OperationName::getFromOpaquePointer(name).getStringRef();
}

bool hasImplicitBody(Operation *op) {
  return isa<linalg::LinalgOp>(op) && !isa<linalg::GenericOp, linalg::MapOp, linalg::ReduceOp>(op);
}

/// Fails, so that the diagnostic goes on to the boundary.
LogicalResult reword(Diagnostic &diagnostic) {
  OpaqueLoc origin = findOrigin(diagnostic.getLocation());
  if (!origin || diagnostic.getSeverity() != DiagnosticSeverity::Error)
    return failure();
  std::string name = ("'" + nameIn(origin) + "'").str(), message = diagnostic.str();
  Diagnostic plain(origin.getFallbackLocation(), DiagnosticSeverity::Error);
  if (StringRef(message).contains(name)) {
    plain << message;
  } else {
    plain << name << " op cannot be compiled";
    plain.attachNote() << "in what it was lowered to: " << message;
  }
  for (Diagnostic &note : diagnostic.getNotes()) {
    OpaqueLoc at = findOrigin(note.getLocation());
    plain.attachNote(at ? at.getFallbackLocation() : note.getLocation()) << note.str();
  }
  diagnostic = std::move(plain);
  return failure();
}

} // namespace

UsersOpsInErrors::UsersOpsInErrors(MLIRContext *context) : handler(context, reword) {}

void recordOrigins(ModuleOp module) {
  module.getBodyRegion().walk<WalkOrder::PreOrder>([](Operation *op) {
    if (hasImplicitBody(op->getParentOp()))
      op->setLoc(op->getParentOp()->getLoc());
    else if (op->getName().getDialectNamespace() != "llvm")
      op->setLoc(OpaqueLoc::get(reinterpret_cast<uintptr_t>(op->getName().getAsOpaquePointer()),
                                TypeID::get<Origin>(), op->getLoc()));
  });
}

StringRef originOf(Operation *op) {
  OpaqueLoc origin = findOrigin(op->getLoc());
  return origin ? nameIn(origin) : op->getName().getStringRef();
}

Location placeOf(Operation *op) {
  OpaqueLoc origin = findOrigin(op->getLoc());
  return origin ? origin.getFallbackLocation() : op->getLoc();
}

std::string describe(Operation *op) {
  std::string text = originOf(op).str();
  if (auto place = placeOf(op)->findInstanceOf<FileLineColLoc>()) {
    StringRef file = place.getFilename();
    text += file == "-" ? llvm::formatv(" at line {0}", place.getLine()).str()
                        : llvm::formatv(" at {0}:{1}", file, place.getLine()).str();
  }
  return text;
}

InFlightDiagnostic refuse(Operation *op) {
  return emitError(placeOf(op)) << "'" << originOf(op) << "' op ";
}

} // namespace keel::jit
