#include "compat/ops/VerifierRules.h"

#include "compat/ops/Parts.h"
#include "compat/ops/Scripts.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DataLayout.h"
#include "llvm/Support/Error.h"

using namespace mlir;

namespace keel {
namespace {

Type operandType(Operation *op, unsigned index) {
  return index < op->getNumOperands() ? op->getOperand(index).getType() : Type();
}

Type resultType(Operation *op) { return op->getNumResults() ? op->getResult(0).getType() : Type(); }

/// Whether `type` is absent, or a scalar or vector whose width in bits MLIR can ask for.
bool hasWidth(Type type) {
  auto vector = dyn_cast_if_present<VectorType>(type);
  return !type || (vector ? vector.getElementType() : type).isIntOrFloat();
}

bool hasRankedTensors(Operation *op) {
  return llvm::none_of(op->getOperandTypes(), llvm::IsaPred<UnrankedTensorType>) &&
         llvm::none_of(op->getResultTypes(), llvm::IsaPred<UnrankedTensorType>);
}

bool isRankedIfEncoded(Operation *op) {
  auto tensor = dyn_cast_if_present<RankedTensorType>(resultType(op));
  return !tensor || !tensor.getEncoding() ||
         (llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>) &&
          llvm::all_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>));
}

bool isSelectOfFittingShape(Operation *op) {
  return !isa_and_present<ShapedType>(operandType(op, 0)) || !resultType(op) ||
         (isa<ShapedType>(resultType(op)) && hasRankedTensors(op));
}

bool hasShapedOutputs(Operation *op) {
  std::optional<OperandRange> outputs = operandGroup(op, 1);
  return !outputs ||
         (!outputs->empty() && llvm::all_of(outputs->getTypes(), llvm::IsaPred<ShapedType>));
}

bool hasSoundCacheOfMaps(Operation *op) {
  auto maps =
      dyn_cast_if_present<ArrayAttr>(op->getDiscardableAttr("linalg.memoized_indexing_maps"));
  return !maps ||
         (maps.size() >= op->getNumOperands() && llvm::all_of(maps, llvm::IsaPred<AffineMapAttr>));
}

bool hasMaskableMap(Operation *op) {
  auto attribute = op->getAttrOfType<AffineMapAttr>("permutation_map");
  auto vector = dyn_cast_if_present<VectorType>(
      op->getName().getStringRef().ends_with("read") ? resultType(op) : operandType(op, 0));
  if (!attribute || !vector || !countOf(op, 3))
    return true;
  AffineMap map = attribute.getValue();
  llvm::SmallDenseSet<AffineExpr> seen;
  return map.getNumResults() == vector.getRank() && !map.getNumSymbols() &&
         llvm::all_of(map.getResults(), [&](AffineExpr result) {
           return result == 0 || (isa<AffineDimExpr>(result) && seen.insert(result).second);
         });
}

bool hasNoEmptyBlock(Operation *op) {
  return op->hasTrait<OpTrait::NoTerminator>() || llvm::all_of(op->getRegions(), [](Region &each) {
           return llvm::none_of(each, [](Block &block) { return block.empty(); });
         });
}

bool hasBody(Operation *op) { return !op->getNumRegions() || !op->getRegion(0).empty(); }

bool hasClusterArguments(Operation *op) {
  bool hasClusters = countOf(op, 7) && countOf(op, 8) && countOf(op, 9);
  return !hasClusters || !op->getNumRegions() ||
         op->getRegion(0).getNumArguments() >=
             18 + llvm::sum_of(integersOf(op, "workgroup_attributions"));
}

bool hasAttributesForEachArgument(Operation *op) {
  auto attributes = op->getAttrOfType<ArrayAttr>("arg_attrs");
  if (!attributes ||
      size_t(llvm::count(attributes, DictionaryAttr::get(op->getContext()))) == attributes.size())
    return true;
  bool isIndirect = !op->hasAttr("callee") && !op->hasAttr("intrin");
  return attributes.size() + isIndirect >= countOf(op, 0);
}

bool hasTypedValue(Operation *op) {
  Attribute value = op->getAttr("value");
  while (auto array = dyn_cast_if_present<ArrayAttr>(value)) {
    if (array.empty())
      return false;
    value = array[0];
  }
  return !value || isa<TypedAttr>(value);
}

/// These ask the ops inside them for their effects before those have been verified.
LogicalResult checkNestedBodies(Operation *root) {
  WalkResult result = root->walk([](Operation *op) -> WalkResult {
    if (op->getName().getStringRef() == "transform.foreach")
      if (Operation *stranger = findNonTransform(op))
        return op->emitOpError("needs only transforms in its body, unlike this ")
               << stranger->getName();
    if (!isListed(op->getName().getStringRef(),
                  "transform.foreach transform.sequence transform.with_pdl_patterns") ||
        (op->getNumRegions() && hasBody(op)))
      return WalkResult::advance();
    return op->emitOpError("needs a block in its region");
  });
  return failure(result.wasInterrupted());
}

/// The op asks its patterns about their converter before they have been verified.
bool hasChipsetInPatterns(Operation *op) {
  return !op->getNumRegions() || llvm::all_of(op->getRegion(0).getOps(), [](Operation &patterns) {
    return !patterns.getName().getStringRef().ends_with(".gpu_to_rocdl") ||
           patterns.getAttrOfType<StringAttr>("chipset");
  });
}

bool hasReadableDataLayout(Operation *op) {
  auto text = op->getAttrOfType<StringAttr>("data_layout");
  return !text || llvm::expectedToOptional(llvm::DataLayout::parse(text));
}

bool hasPositiveTileSizes(Operation *op) {
  return llvm::all_of(std::array{"m", "n", "k"}, [&](const char *name) {
    return llvm::all_of(integersOf(op, name), [](int64_t size) { return size > 0; });
  });
}

struct Rule {
  /// As for isListed().
  const char *ops;
  std::vector<OpCheck> checks;
};

std::vector<Rule> coreRules() {
  OpCheck widths = needs("integers, floats or vectors of them", [](Operation *op) {
    auto transferred = op->getAttrOfType<TypeAttr>("transferType");
    return hasWidth(resultType(op)) && (!transferred || hasWidth(transferred.getValue()));
  });
  return {
      {"amdgpu.dpp",
       {needs("a source that is a scalar",
              [](Operation *op) {
                return !operandType(op, 1) || operandType(op, 1).isIntOrFloat();
              })}},
      {"amdgpu.gather_to_lds amdgpu.transpose_load", {widths}},
      {"arith.bitcast arith.ext* arith.trunc* arith.fpto* arith.sitofp arith.uitofp "
       "arith.index_cast* arith.scaling_*",
       {needs("its tensors to be ranked", hasRankedTensors)}},
      {"arith.select", {needs("a result of its condition's ranked shape", isSelectOfFittingShape)}},
      {"arm_sme.intr.read.* llvm.intr.vector.interleave2",
       {needs("a result that is a vector",
              [](Operation *op) { return !resultType(op) || isa<VectorType>(resultType(op)); })}},
      {"async.await",
       {needs("a result for the value that it awaits",
              [](Operation *op) {
                Type awaited = operandType(op, 0);
                return resultType(op) || !awaited ||
                       awaited.getAbstractType().getName() != "async.value";
              })}},
      {"cf.switch llvm.switch spirv.Switch", {entryForEachSuccessor(1, "case_operand_segments")}},
      {"cf.switch", {entryForEachSuccessor(1, "case_values")}},
      {"gpu.func gpu.launch", {notNegative("workgroup_attributions")}},
      {"gpu.launch omp.canonical_loop", {needs("a block in its region", hasBody)}},
      {"gpu.launch", {needs("18 block arguments, since it has clusters", hasClusterArguments)}},
      {"linalg.batch_matmul linalg.batch_reduce_matmul linalg.contract linalg.matmul",
       {needs("three indexing maps",
              [](Operation *op) {
                return !op->hasAttr("indexing_maps") || lengthOf(op, "indexing_maps") == 3;
              })}},
      {"linalg.pack", {operandForEachDynamic("static_inner_tiles", 3)}},
      {"linalg.reduce",
       {needs("an input", [](Operation *op) { return op->getNumOperands() > 1; })}},
      {"linalg.unpack", {operandForEachDynamic("static_inner_tiles", 2)}},
      {"llvm.atomicrmw",
       {needs("a value that is an integer, float, pointer or vector",
              [](Operation *op) {
                Type type = operandType(op, 1);
                return !type || isa<IntegerType, FloatType, LLVM::LLVMPointerType, VectorType,
                                    LLVM::LLVMPPCFP128Type>(type);
              })}},
      {"llvm.call llvm.invoke",
       {needs("a callee or an operand to call",
              [](Operation *op) {
                return op->hasAttr("callee") || !operandGroup(op, 0) || countOf(op, 0);
              })}},
      {"llvm.call llvm.call_intrinsic llvm.invoke",
       {needs("an entry in 'arg_attrs' for each argument", hasAttributesForEachArgument)}},
      {"llvm.indirectbr", {entryForEachSuccessor(0, "indbr_operand_segments")}},
      {"memref.global",
       {needs("an initial value that is a tensor",
              [](Operation *op) {
                auto value = op->getAttrOfType<ElementsAttr>("initial_value");
                return !value || isa<TensorType>(value.getType());
              })}},
      {"nvgpu.mma.sync nvgpu.mma.sp.sync",
       {needs("three sizes in 'mmaShape'",
              [](Operation *op) {
                return !op->hasAttr("mmaShape") || lengthOf(op, "mmaShape") >= 3;
              })}},
      {"pdl_interp.create_operation", {operandForEach("inputAttributeNames", 1)}},
      {"rocdl.permlane16.swap rocdl.permlane32.swap",
       {needs("a result that is a struct of two",
              [](Operation *op) {
                auto pair = dyn_cast_if_present<LLVM::LLVMStructType>(resultType(op));
                return !pair || pair.getBody().size() >= 2;
              })}},
      {"shard.broadcast shard.gather shard.reduce shard.scatter",
       {operandForEachDynamic("root", 1)}},
      {"shard.recv", {operandForEachDynamic("source", 1)}},
      {"shard.send", {operandForEachDynamic("destination", 1)}},
      {"sparse_tensor.*", {needs("a terminator in each block", hasNoEmptyBlock)}},
      {"sparse_tensor.coiterate",
       {needs("a space to iterate, and a region for each case",
              [](Operation *op) {
                return countOf(op, 0) && op->getNumRegions() == lengthOf(op, "cases");
              })}},
      {"spirv.EXT.ConstantCompositeReplicate", {needs("a value that has a type", hasTypedValue)}},
      {"tensor.concat", {notNegative("dim")}},
      {"vector.contract", {holdsMaps("indexing_maps")}},
      {"vector.extract", {operandForEachDynamic("static_position", 1)}},
      {"vector.insert", {operandForEachDynamic("static_position", 2)}},
      {"vector.transfer_read vector.transfer_write",
       {needs("a projected permutation_map of its vector's rank", hasMaskableMap)}},
      {"xegpu.create_mem_desc",
       {needs("a source in shared memory",
              [](Operation *op) {
                auto source = dyn_cast_if_present<MemRefType>(operandType(op, 0));
                return !source || source.getMemorySpace();
              })}},
      {"xegpu.create_nd_tdesc",
       {operandForEachDynamic("const_shape", 2), operandForEachDynamic("const_strides", 3)}},
  };
}

std::vector<Rule> transformRules() {
  // The groups of operands after the target have these lists, in this order.
  auto sizes = [](ArrayRef<const char *> lists) {
    std::vector<OpCheck> checks;
    for (auto [index, list] : llvm::enumerate(lists))
      checks.push_back(operandForEachDynamic(list, index + 1));
    return checks;
  };
  return {
      {"transform.apply_conversion_patterns",
       {needs("a 'chipset' in its gpu_to_rocdl patterns", hasChipsetInPatterns)}},
      {"transform.apply_conversion_patterns.memref.memref_to_llvm_type_converter",
       {needs("a 'data_layout' that LLVM can read", hasReadableDataLayout)}},
      {"transform.apply_patterns.gpu.unroll_vectors_subgroup_mma",
       {needs("'m', 'n' and 'k' to be positive", hasPositiveTileSizes)}},
      {"transform.foreach transform.named_sequence transform.sequence transform.with_pdl_patterns",
       {checkNestedBodies}},
      {"transform.structured.fuse", sizes({"static_tile_sizes", "static_tile_interchange"})},
      {"transform.structured.pack", sizes({"static_packed_sizes"})},
      {"transform.structured.pack_greedily", sizes({"static_matmul_packed_sizes"})},
      {"transform.structured.pad", sizes({"static_pad_to_multiple_of"})},
      {"transform.structured.pad_tiling_interface", sizes({"static_padding_sizes"})},
      {"transform.structured.tile_using_for", sizes({"static_sizes"})},
      {"transform.structured.tile_using_forall",
       sizes({"static_num_threads", "static_tile_sizes"})},
      {"transform.structured.vectorize", sizes({"static_vector_sizes"})},
      {"transform.xegpu.convert_layout",
       sizes({"static_input_sg_layout", "static_input_sg_data", "static_input_inst_data",
              "static_target_sg_layout", "static_target_sg_data", "static_target_inst_data"})},
      {"transform.xegpu.set_desc_layout transform.xegpu.set_op_layout_attr",
       sizes({"static_sg_layout", "static_sg_data", "static_inst_data"})},
      {"transform.xegpu.set_gpu_launch_threads", sizes({"static_threads"})},
  };
}

/// The clauses of OpenACC and OpenMP are parallel lists, few of which MLIR compares.
std::vector<Rule> clauseRules() {
  auto async = [](unsigned group) { return entryForEach(group, "asyncOperandsDeviceType"); };
  auto wait = [](unsigned group) { return splitBy(group, "waitOperandsSegments"); };
  auto depend = [](unsigned group) { return entryForEach(group, "depend_kinds"); };
  auto linear = [](unsigned group) { return entryForEach(group, "linear_var_types"); };
  auto privates = [](unsigned group) {
    return entryForEachIfGiven(group, {"private_syms", "private_maps"});
  };
  auto reduction = [](unsigned group) {
    return entryForEachIfGiven(group, {"reduction_syms", "reduction_byref", "task_reduction_syms",
                                       "task_reduction_byref"});
  };
  auto inReduction = [](unsigned group) {
    return entryForEachIfGiven(group, {"in_reduction_syms", "in_reduction_byref"});
  };
  OpCheck allocators = needs("an allocator for each variable that it allocates",
                             [](Operation *op) { return countOf(op, 0) <= countOf(op, 1); });

  std::vector<OpCheck> deviceTypes{entryForEach("waitOperandsDeviceType", "hasWaitDevnum")};
  for (auto [values, types] : {std::pair("waitOperandsSegments", "waitOperandsDeviceType"),
                               {"numGangsSegments", "numGangsDeviceType"},
                               {"gangOperandsSegments", "gangOperandsDeviceType"},
                               {"tileOperandsSegments", "tileOperandsDeviceType"},
                               {"bindIdName", "bindIdNameDeviceType"},
                               {"bindStrName", "bindStrNameDeviceType"},
                               {"gangDim", "gangDimDeviceType"}})
    llvm::append_values(deviceTypes, entryForEach(values, types), entryForEach(types, values));

  return {
      {"acc.data acc.kernel_environment acc.kernels acc.loop acc.parallel acc.routine acc.serial "
       "acc.update",
       deviceTypes},
      {"acc.data acc.kernel_environment acc.update", {async(1), wait(2)}},
      {"acc.data acc.update", {madeByOps({3})}},
      {"acc.enter_data", {madeByOps({4})}},
      {"acc.host_data", {madeByOps({1})}},
      {"acc.kernels acc.parallel",
       {async(0), wait(1), splitBy(2, "numGangsSegments"), entryForEach(3, "numWorkersDeviceType"),
        entryForEach(4, "vectorLengthDeviceType"), madeByOps({10})}},
      {"acc.loop",
       {splitBy(3, "gangOperandsSegments"), entryForEach(3, "gangOperandsArgType"),
        entryForEach(4, "workerNumOperandsDeviceType"), entryForEach(5, "vectorOperandsDeviceType"),
        splitBy(6, "tileOperandsSegments"), madeByOps({8, 9, 10})}},
      {"acc.parallel", {madeByOps({7, 8, 9})}},
      {"acc.serial", {async(0), wait(1), madeByOps({4, 5, 6, 7})}},

      {"omp.distribute omp.single", {allocators, privates(3)}},
      {"omp.loop", {privates(0), reduction(1)}},
      {"omp.parallel", {allocators, privates(4), reduction(5)}},
      {"omp.sections", {allocators, privates(2), reduction(3)}},
      {"omp.simd", {linear(2), privates(5), reduction(6)}},
      {"omp.target", {allocators, depend(2), inReduction(7), privates(10)}},
      {"omp.task", {allocators, depend(2), inReduction(5), privates(7)}},
      {"omp.taskgroup", {allocators, reduction(2)}},
      {"omp.taskloop", {allocators, inReduction(5), privates(8), reduction(9)}},
      {"omp.taskwait", {depend(0)}},
      {"omp.teams", {allocators, privates(5), reduction(6)}},
      {"omp.wsloop", {allocators, linear(2), privates(4), reduction(5)}},
  };
}

/// For each dialect, the names that rules list, each with its rule.
using RuleIndex = llvm::StringMap<SmallVector<std::pair<StringRef, const Rule *>>>;

RuleIndex indexRules() {
  static const auto &tables = *new std::array{coreRules(), transformRules(), clauseRules()};
  RuleIndex index;
  for (const std::vector<Rule> &table : tables)
    for (const Rule &rule : table)
      for (StringRef listed : llvm::split(rule.ops, ' '))
        index[listed.split('.').first].emplace_back(listed, &rule);
  return index;
}

} // namespace

SmallVector<const OpCheck *> verifierChecksFor(RegisteredOperationName name) {
  static const RuleIndex &index = *new auto(indexRules());
  static const auto &encodings = *new auto(
      needs("all its tensors to be ranked, since one has an encoding", isRankedIfEncoded));
  static const auto &namedLinalg =
      *new std::array{needs("an output that is a tensor or a memref", hasShapedOutputs),
                      needs("a map for each operand in its memoized maps", hasSoundCacheOfMaps)};

  SmallVector<const OpCheck *> checks;
  if (auto found = index.find(name.getDialectNamespace()); found != index.end())
    for (auto [listed, rule] : found->second)
      if (isListed(name.getStringRef(), listed))
        llvm::append_range(checks, llvm::make_pointer_range(rule->checks));
  if (name.hasTrait<OpTrait::SameOperandsAndResultType>())
    checks.push_back(&encodings);
  if (name.getDialectNamespace() == "linalg" && name.hasInterface<DestinationStyleOpInterface>() &&
      name.hasTrait<OpTrait::AttrSizedOperandSegments>() &&
      !isListed(name.getStringRef(), "linalg.generic linalg.pack"))
    llvm::append_range(checks, llvm::make_pointer_range(namedLinalg));
  return checks;
}

} // namespace keel
