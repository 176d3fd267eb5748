include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def Toy_Dialect : Dialect {
  let name = "toy";
  let cppNamespace = "::toy";
}
class Toy_Op<string mnemonic, list<Trait> traits = []> : Op<Toy_Dialect, mnemonic, traits>;

def Toy_Color : I32EnumAttr<"Color", "a color", [
    I32EnumAttrCase<"red", 0>, I32EnumAttrCase<"None", 1, "none">]> {
  let genSpecializedAttr = 0;
}
def Toy_ColorAttr : EnumAttr<Toy_Dialect, Toy_Color, "color"> {
  let assemblyFormat = "`<` $value `>`";
}

def Toy_AddOp : Toy_Op<"add", [SameOperandsAndResultType]> {
  let summary = "adds, à la carte";
  let description = [{
    Text stays text: """ + __import__("os").abort() + """ \N{x} \
      {0} ends here
  }];
  let arguments = (ins F64:$lhs, F64:$rhs, OptionalAttr<Toy_ColorAttr>:$fillColor);
  let results = (outs F64:$sum);
}

def Toy_CountOp : Toy_Op<"count"> {
  let arguments = (ins AnyType, Variadic<AnyType>:$in);
  let results = (outs Index);
}

def Toy_ZipOp : Toy_Op<"zip", [SameVariadicOperandSize, AttrSizedResultSegments]> {
  let arguments = (ins Variadic<F64>:$left, I32:$middle, Variadic<F64>:$right, UnitAttr:$int);
  let results = (outs Optional<I32>:$first, Variadic<F64>:$rest);
  let regions = (region AnyRegion:$property, VariadicRegion<AnyRegion>:$otherBodies);
}
