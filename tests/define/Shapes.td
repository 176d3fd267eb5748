include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/CallInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/FunctionInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Shapes_Dialect : Dialect {
  let name = "shapes";
  let cppNamespace = "::shapes";
}
class Shapes_Op<string mnemonic, list<Trait> traits = []> : Op<Shapes_Dialect, mnemonic, traits>;

def Fill : I32EnumAttr<"Fill", "a fill", [
    I32EnumAttrCase<"solid", 0>, I32EnumAttrCase<"twoTone", 1, "two-tone">]> {
  let cppNamespace = "::shapes";
}
def Edges : I32BitEnumAttr<"Edges", "some edges", [
    I32BitEnumAttrCaseNone<"none">, I32BitEnumAttrCaseBit<"top", 0>, I32BitEnumAttrCaseBit<"left", 1>]> {
  let cppNamespace = "::shapes";
  let genSpecializedAttr = 0;
}
def EdgesAttr : EnumAttr<Shapes_Dialect, Edges, "edges"> {
  let assemblyFormat = "`<` $value `>`";
}

def Polygon : TypeDef<Shapes_Dialect, "Polygon"> {
  let mnemonic = "polygon";
  let summary = "a polygon";
  let parameters = (ins "unsigned":$sides, AnyFloat:$unit, DefaultValuedParameter<"bool", "false">:$open);
  let assemblyFormat = "`<` $sides `,` $unit (`,` $open^)? `>`";
}
def Pen : AttrDef<Shapes_Dialect, "Pen"> {
  let mnemonic = "pen";
  let parameters = (ins StringRefParameter<>:$label, "double":$width, OptionalArrayRefParameter<"int64_t">:$dashes);
  let assemblyFormat = "`<` struct($label, $width) (`[` $dashes^ `]`)? `>`";
}
def Regular : AttrDef<Shapes_Dialect, "Regular", [TypedAttrInterface]> {
  let mnemonic = "regular";
  let parameters = (ins AttributeSelfTypeParameter<"">:$type, "int":$radius);
  let assemblyFormat = "`<` $radius `>`";
}

def Triangle : ConfinedType<Polygon,
    [CPred<"::llvm::cast<::shapes::PolygonType>($_self).getSides() == 3">], "a triangle">;

def MakeOp : Shapes_Op<"make", [Pure, ConstantLike, AllTypesMatch<["value", "shape"]>]> {
  let arguments = (ins Regular:$value);
  let results = (outs Polygon:$shape);
  let assemblyFormat = "qualified($value) attr-dict";
  let hasFolder = 1;
}

def AreaOp : Shapes_Op<"area", [Pure, TypesMatchWith<"the area is in the unit of the shape",
    "shape", "area", "::llvm::cast<PolygonType>($_self).getUnit()">]> {
  let arguments = (ins Triangle:$shape);
  let results = (outs AnyFloat:$area);
  let assemblyFormat = "$shape attr-dict `:` type($shape)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def DrawOp : Shapes_Op<"draw", [AttrSizedOperandSegments]> {
  let arguments = (ins Fill:$fill, Arg<MemRefOf<[I8]>, "", [MemWrite]>:$canvas, Variadic<Index>:$at,
                       Optional<Polygon>:$clip, DefaultValuedAttr<EdgesAttr, "Edges::none">:$edges,
                       OptionalAttr<Pen>:$pen,
                       DefaultValuedAttr<ConfinedAttr<I32Attr, [IntPositive]>, "1">:$copies,
                       DefaultValuedProp<I64Prop, "0">:$layer);
  let assemblyFormat = [{
    $fill $canvas `[` $at `]` (`within` $clip^ `:` type($clip))?
    oilist(`edges` `` $edges | `pen` `` $pen | `layer` $layer) attr-dict `:` type($canvas)
  }];
}

def FuncOp : Shapes_Op<"func", [FunctionOpInterface, IsolatedFromAbove]> {
  let arguments = (ins SymbolNameAttr:$sym_name, TypeAttrOf<FunctionType>:$function_type,
                       OptionalAttr<DictArrayAttr>:$arg_attrs, OptionalAttr<DictArrayAttr>:$res_attrs);
  let regions = (region AnyRegion:$body);
  let hasCustomAssemblyFormat = 1;
}

def ReturnOp : Shapes_Op<"return", [Pure, Terminator, ReturnLike, ParentOneOf<["FuncOp", "::mlir::func::FuncOp"]>]> {
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "($values^ `:` type($values))? attr-dict";
}

def CallOp : Shapes_Op<"call", [DeclareOpInterfaceMethods<CallOpInterface>]> {
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$inputs);
  let results = (outs AnyType);
  let assemblyFormat = "$callee `(` $inputs `)` attr-dict `:` functional-type($inputs, results)";
}

def GroupOp : Shapes_Op<"group"> {
  let arguments = (ins I64Attr:$depth);
  let regions = (region SizedRegion<1>:$body);
  let hasCustomAssemblyFormat = 1;
}
