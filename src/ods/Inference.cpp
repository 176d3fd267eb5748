#include "ods/Inference.h"

#include "compat/InferenceInputs.h"
#include "context/Registry.h"
#include "ods/Draft.h"
#include "ods/RunTimeOp.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/ExtensibleDialect.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace keel::ods {
namespace {

/// The inputs for which inference has succeeded. Checking them costs more than building the
/// op, and programs repeat the same few types.
class ProvenInputs : public Context::State {
public:
  bool contains(Operation *op) {
    const Entry &entry = entryFor(op);
    Operation *known = entry.withoutOperands.get();
    return known && known->getName() == op->getName() &&
           known->getRawDictionaryAttrs() == op->getRawDictionaryAttrs() &&
           llvm::equal(entry.operandTypes, op->getOpOperands(),
                       [](Type type, OpOperand &use) { return use.get().getType() == type; }) &&
           (!op->getPropertiesStorageSize() ||
            op->getName().compareOpProperties(known->getPropertiesStorage(),
                                              op->getPropertiesStorage()));
  }

  void insert(Operation *op) {
    entryFor(op) = {
        LooseOp(Operation::create(op->getLoc(), op->getName(), {}, {}, op->getRawDictionaryAttrs(),
                                  op->getPropertiesStorage(), {}, 0)),
        llvm::to_vector_of<Type, 3>(op->getOperandTypes())};
  }

private:
  struct Entry {
    LooseOp withoutOperands;
    SmallVector<Type, 3> operandTypes;
  };

  Entry &entryFor(Operation *op) {
    using llvm::densemap::detail::mix;
    size_t hash = op->getPropertiesStorageSize() ? size_t(op->hashProperties()) : 0;
    hash = mix(hash ^ reinterpret_cast<size_t>(op->getName().getAsOpaquePointer()));
    for (OpOperand &use : op->getOpOperands())
      hash = mix(hash ^ reinterpret_cast<size_t>(use.get().getType().getImpl()));
    return entries[hash % entries.size()];
  }

  std::array<Entry, 1024> entries;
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

static LogicalResult checkInputs(Operation *op, const OpSpec &spec) {
  for (const Member &member : spec.members) {
    if (member.kind == Kind::Operand && failed(checkOperands(op, spec, member)))
      return failure();
    if (member.kind == Kind::Attribute && member.arity == Arity::One && !op->getAttr(member.name))
      return emitError(op->getLoc()) << spec.name << " needs the attribute " << member.name;
  }
  return checkUnstatedInferenceInputs(op);
}

bool runInference(Boundary &call, Operation *op, const OpSpec *spec,
                  function_ref<LogicalResult()> infer) {
  if (spec && failed(checkInputs(op, *spec)))
    return false;
  bool inferred = call.run(infer);
  if (call.crash())
    call.emitError(op->getLoc()) << "the operands and attributes do not fit " << op->getName();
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

bool inferResultTypes(Boundary &call, Operation *op, const OpSpec *spec,
                      SmallVectorImpl<Type> &types, std::optional<RegionRange> regions) {
  Context &context = call.getContext();
  if (const RunTimeOp *defined = RunTimeOp::of(op->getName()); defined && defined->infersTypes())
    return call.run([&] {
      return defined->inferTypes(op->getLoc(), /*isQuiet=*/false, op->getOperandTypes(),
                                 op->getAttrDictionary().getValue(), types);
    });
  auto *interface = op->getName().getInterface<InferTypeOpInterface>();
  if (!interface) {
    emitError(op->getLoc()) << "MLIR cannot infer the result types of " << op->getName()
                            << "; pass them as results=";
    return false;
  }
  auto infer = [&] {
    return interface->inferReturnTypes(op->getContext(), op->getLoc(), op->getOperands(),
                                       op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
                                       regions.value_or(op->getRegions()), types);
  };
  auto inferWarily = [&] {
    return runInference(call, op, spec, [&] {
      return success(succeeded(infer()) && llvm::all_of(types, [&](Type type) {
                       return isRealType(type, op->getContext());
                     }));
    });
  };
  if (regions || op->getNumRegions())
    return inferWarily();

  auto &proven = context.state<ProvenInputs>();
  if (proven.contains(op))
    return succeeded(infer());
  if (!inferWarily())
    return false;
  // Shape inference also reads the values of constant operands.
  if (!op->getName().hasInterface<InferShapedTypeOpInterface>())
    proven.insert(op);
  return true;
}

bool infersResultTypes(OperationName name) {
  const RunTimeOp *defined = RunTimeOp::of(name);
  return defined ? defined->infersTypes() : name.hasInterface<InferTypeOpInterface>();
}

} // namespace keel::ods
