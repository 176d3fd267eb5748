include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/PatternBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Probe_Dialect : Dialect {
  let name = "probe";
  let cppNamespace = "::probe";
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
}

def Sides : I32BitEnum<"Sides", "sides", [I32BitEnumCaseBit<"left", 0>, I32BitEnumCaseBit<"right", 1>]> {
  let cppNamespace = "::probe";
}
def SidesAttr : EnumAttr<Probe_Dialect, Sides, "sides"> { let assemblyFormat = "`<` $value `>`"; }

def TokenType : TypeDef<Probe_Dialect, "Token"> { let mnemonic = "token"; }

def GridType : TypeDef<Probe_Dialect, "Grid"> {
  let mnemonic = "grid";
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape, "::mlir::FloatType":$element,
    DefaultValuedParameter<"int16_t", "3">:$halo, OptionalParameter<"::mlir::StringAttr">:$label);
  let assemblyFormat = "`<` `[` $shape `]` $element struct($halo, $label) `>`";
}

def BoxType : TypeDef<Probe_Dialect, "Box"> {
  let mnemonic = "box";
  let parameters = (ins "::mlir::Type":$content);
  let hasCustomAssemblyFormat = 1;
  let skipDefaultBuilders = 1;
  let builders = [TypeBuilderWithInferredContext<(ins "::mlir::Type":$inner), [{
    return $_get(inner.getContext(), inner);
  }]>];
}

def Weight : APFloatParameter<""> {
  let parser = [{ [&]() -> ::mlir::FailureOr<::llvm::APFloat> {
    double number;
    if ($_parser.parseFloat(number))
      return ::mlir::failure();
    return ::llvm::APFloat(number);
  }() }];
}

def RecordAttr : AttrDef<Probe_Dialect, "Record"> {
  let mnemonic = "record";
  let parameters = (ins StringRefParameter<>:$text, Weight:$weight, "bool":$flag,
    OptionalParameter<"std::optional<uint64_t>">:$count, "::mlir::AffineMap":$map);
  let assemblyFormat = "`<` struct(params) `>`";
}

def RangeAttr : AttrDef<Probe_Dialect, "Range"> {
  let attrName = "probe.range";
  let parameters = (ins "std::pair<int, int>":$bounds);
}

def WideAttr : AttrDef<Probe_Dialect, "Wide"> {
  let attrName = "probe.wide";
  let parameters = (ins APIntParameter<"">:$bits);
}

def ReadOp : Op<Probe_Dialect, "read", [MemoryEffects<[MemRead]>]> {
  let results = (outs I64:$value);
  let assemblyFormat = "attr-dict";
}

def FlipOp : Op<Probe_Dialect, "flip", [Pure]> {
  let arguments = (ins I64:$input);
  let results = (outs I64:$output);
  let assemblyFormat = "$input attr-dict";
  let hasCanonicalizer = 1;
}
def FlipTwice : Pat<(FlipOp (FlipOp $x)), (replaceWithValue $x)>;
