include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Modular_Dialect : Dialect {
  let name = "modular";
  let summary = "Arithmetic modulo a constant";
  let cppNamespace = "::mlir::modular";
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
  let hasConstantMaterializer = 1;
}

def Modular_IntType : TypeDef<Modular_Dialect, "Int"> {
  let summary = "an integer modulo a constant";
  let mnemonic = "int";
  let parameters = (ins "uint32_t":$modulus);
  let assemblyFormat = "`<` $modulus `>`";
  let genVerifyDecl = 1;
}

def Modular_ResidueAttr : AttrDef<Modular_Dialect, "Residue", [TypedAttrInterface]> {
  let summary = "a value of a modular type";
  let mnemonic = "residue";
  let parameters = (ins "uint32_t":$value, Modular_IntType:$type);
  let assemblyFormat = "`<` $value `:` $type `>`";
  let genVerifyDecl = 1;
}

def Modular_Range : I32EnumAttr<"Range", "which integer stands for a residue", [
    I32EnumAttrCase<"positive", 0>, I32EnumAttrCase<"balanced", 1>]> {
  let cppNamespace = "::mlir::modular";
}

class Modular_Op<string mnemonic, list<Trait> traits = []>
    : Op<Modular_Dialect, mnemonic, !listconcat(traits, [Pure])>;

def Modular_ConstantOp : Modular_Op<"constant", [ConstantLike, AllTypesMatch<["value", "result"]>]> {
  let summary = "A residue that is known";
  let arguments = (ins Modular_ResidueAttr:$value);
  let results = (outs Modular_IntType:$result);
  let assemblyFormat = "$value attr-dict";
  let hasFolder = 1;
}

def Modular_ReduceOp : Modular_Op<"reduce"> {
  let summary = "The residue of a signed integer";
  let arguments = (ins I64:$input);
  let results = (outs Modular_IntType:$result);
  let assemblyFormat = "$input attr-dict `:` qualified(type($result))";
}

def Modular_LiftOp : Modular_Op<"lift"> {
  let summary = "The integer from 0, or the one nearest to 0, that has a residue";
  let arguments = (ins Modular_IntType:$input, Modular_Range:$range);
  let results = (outs I64:$result);
  let assemblyFormat = "$range $input attr-dict `:` qualified(type($input))";
  let hasVerifier = 1;
}

class Modular_BinaryOp<string mnemonic>
    : Modular_Op<mnemonic, [Commutative, SameOperandsAndResultType]> {
  let arguments = (ins Modular_IntType:$lhs, Modular_IntType:$rhs);
  let results = (outs Modular_IntType:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` qualified(type($result))";
  let hasFolder = 1;
}

def Modular_AddOp : Modular_BinaryOp<"add"> { let summary = "The sum of two residues"; }
def Modular_MulOp : Modular_BinaryOp<"mul"> { let summary = "The product of two residues"; }
