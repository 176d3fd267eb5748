#include "ods/Inference.h"

#include "context/Registry.h"
#include "context/Verify.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/ExtensibleDialect.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace keel::ods {
namespace {

/// Hashes of the inputs for which inference has succeeded. Checking and guarding cost more than
/// building the op, and programs repeat the same few types.
struct ProvenInputs : Context::State {
  static constexpr size_t limit = 1 << 16;
  llvm::DenseSet<size_t> hashes;
};

} // namespace

const OpSpec *loadSpec(StringRef name) {
  if (!OpSpec::find(name))
    loadDialectModule(name.split('.').first);
  return OpSpec::find(name);
}

static bool isOfKind(Type type, StringRef kind) {
  if (kind == "shaped")
    return isa<ShapedType>(type);
  if (kind == "tensor")
    return isa<TensorType>(type);
  if (kind == "memref")
    return isa<BaseMemRefType>(type);
  if (kind == "float")
    return isa<FloatType>(type);
  if (kind == "vector_of_nonzero_rank")
    return isa<VectorType>(type) && cast<VectorType>(type).getRank() > 0;
  if (kind == "sparse_tensor") {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.getEncoding() &&
           tensor.getEncoding().getAbstractAttribute().getName() == "sparse_tensor.encoding";
  }
  if (kind == "value_semantics")
    return type.hasTrait<ValueSemantics>();
  return type.getAbstractType().getName() == kind;
}

static LogicalResult checkOperands(Operation *op, const OpSpec &spec, const Member &member) {
  std::optional<Span> span = spec.locate(member, op);
  if (!span)
    return emitError(op->getLoc())
           << spec.name << " cannot have " << op->getNumOperands() << " operands in these groups";
  if (member.typeKinds.empty())
    return success();
  auto kinds = llvm::split(member.typeKinds, ' ');
  for (Value value : op->getOperands().slice(span->start, span->size))
    if (llvm::none_of(kinds, [&](StringRef kind) { return isOfKind(value.getType(), kind); }))
      return emitError(op->getLoc())
             << member.classParameter << " of " << spec.name << " cannot be of type "
             << value.getType() << "; the kinds of type it takes are " << llvm::join(kinds, ", ");
  return success();
}

/// TOSA's inferences write to element `axis` of a shape, and ODS does not bound it.
static LogicalResult checkAxis(Operation *op) {
  auto axis = op->getAttrOfType<IntegerAttr>("axis");
  if (!axis || op->getName().getDialectNamespace() != "tosa")
    return success();
  const APInt &value = axis.getValue();
  for (Type type : op->getOperandTypes()) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    // A reduction of a scalar has axis 0.
    bool isScalar = tensor && tensor.getRank() == 0 && value.isZero() &&
                    op->getName().getStringRef().starts_with("tosa.reduce");
    if (tensor && !isScalar && value.uge(tensor.getRank()))
      return emitError(op->getLoc()) << "axis " << axis << " is out of range for " << type;
  }
  return success();
}

static LogicalResult checkInputs(Operation *op, const OpSpec &spec) {
  for (const Member &member : spec.members) {
    if (member.kind == Kind::Operand && failed(checkOperands(op, spec, member)))
      return failure();
    if (member.kind == Kind::Attribute && member.arity == Arity::One && !op->getAttr(member.name))
      return emitError(op->getLoc()) << spec.name << " needs the attribute " << member.name;
  }
  return checkAxis(op);
}

bool runInference(Operation *op, const OpSpec *spec, function_ref<LogicalResult()> infer) {
  if (spec && failed(checkInputs(op, *spec)))
    return false;
  bool inferred = false;
  if (!runGuarded([&] { inferred = succeeded(infer()); }))
    emitError(op->getLoc()) << "the operands and attributes do not fit " << op->getName();
  return inferred;
}

bool isRealType(Type type, MLIRContext *context) {
  auto check = [&](Type part) {
    auto known = AbstractType::lookup(part.getAbstractType().getName(), context);
    bool isReal = known && &known->get() == &part.getAbstractType();
    return isReal || isa<DynamicType>(part) ? WalkResult::advance() : WalkResult::interrupt();
  };
  return type && !type.walk<WalkOrder::PreOrder>(check).wasInterrupted();
}

static size_t hashInputs(Operation *op) {
  llvm::hash_code hash = llvm::hash_combine(op->getName(), op->getRawDictionaryAttrs(),
                                            op->getPropertiesStorageSize() ? op->hashProperties()
                                                                           : llvm::hash_code(0));
  size_t mixed = hash;
  for (Type type : op->getOperandTypes())
    mixed = llvm::densemap::detail::mix(mixed ^ reinterpret_cast<size_t>(type.getImpl()));
  // The two highest values are DenseSet's own.
  return mixed >> 1;
}

bool inferResultTypes(Context &context, Operation *op, const OpSpec *spec,
                      SmallVectorImpl<Type> &types, std::optional<RegionRange> regions) {
  auto *interface = op->getName().getInterface<InferTypeOpInterface>();
  if (!interface) {
    emitError(op->getLoc()) << "MLIR cannot infer the result types of " << op->getName()
                            << "; pass them as results=";
    return false;
  }
  auto infer = [&] {
    return interface->inferReturnTypes(context.get(), op->getLoc(), op->getOperands(),
                                       op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
                                       regions.value_or(op->getRegions()), types);
  };
  auto inferWarily = [&] {
    return runInference(op, spec, [&] {
      return success(succeeded(infer()) && llvm::all_of(types, [&](Type type) {
                       return isRealType(type, context.get());
                     }));
    });
  };
  if (regions || op->getNumRegions())
    return inferWarily();

  auto &proven = context.state<ProvenInputs>().hashes;
  size_t hash = hashInputs(op);
  if (proven.contains(hash))
    return succeeded(infer());
  if (!inferWarily())
    return false;
  // Shape inference also reads the values of constant operands, which the hash leaves out.
  if (op->getName().hasInterface<InferShapedTypeOpInterface>())
    return true;
  if (proven.size() >= ProvenInputs::limit)
    proven.clear();
  proven.insert(hash);
  return true;
}

bool infersResultTypes(OperationName name) { return name.hasInterface<InferTypeOpInterface>(); }

} // namespace keel::ods
