// Transform ops that MLIR gained after release 22, for patterns that 22 has already.

include "mlir/Dialect/Transform/IR/TransformDialect.td"
include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.td"

class PatternsOp<string name> : Op<Transform_Dialect, "apply_patterns." # name,
    [DeclareOpInterfaceMethods<PatternDescriptorOpInterface>]> {
  let cppNamespace = "::keel";
  let assemblyFormat = "attr-dict";
}

def ApplyDataLayoutPropagationPatternsOp : PatternsOp<"linalg.data_layout_propagation"> {
  let description = [{
    Moves `linalg.pack` up and `linalg.unpack` down, past other ops. With `poison_padding`,
    also where the padding would then hold poison.
  }];
  let arguments = (ins DefaultValuedAttr<BoolAttr, "false">:$poison_padding);
}

def ApplyExtractSliceSinkingPatternsOp : PatternsOp<"linalg.extract_slice_sinking"> {
  let description = "Moves `tensor.extract_slice` down, past linalg ops of the same block.";
}

def ApplyFlattenVectorTransferOpsPatternsOp : PatternsOp<"vector.flatten_vector_transfer_ops"> {
  let description = [{
    Makes contiguous transfers one-dimensional, if their last dimension has fewer bits than
    `target_vector_bitwidth`.
  }];
  let arguments = (ins DefaultValuedAttr<UI32Attr, "4294967295">:$target_vector_bitwidth);
  let assemblyFormat = "(`target_vector_bitwidth` `=` $target_vector_bitwidth^)? attr-dict";
}
