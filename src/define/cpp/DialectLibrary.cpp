#include "define/cpp/Tables.h"

#include "mlir/Dialect/EmitC/IR/EmitC.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/Dialect/PDL/IR/PDLTypes.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Dialect/SMT/IR/SMTTypes.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVTypes.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"

using namespace mlir;

namespace keel::define {

#define KEEL_FUNCTION(name) table.add(#name, [](Type type) { return name(type); })
#define KEEL_METHOD(Class, name)                                                                   \
  table.add(#Class "::" #name, [](Class self) { return self.name(); })

void addDialectFunctions(FunctionTable &table) {
  KEEL_FUNCTION(LLVM::isCompatibleType), KEEL_FUNCTION(LLVM::isCompatibleOuterType);
  KEEL_FUNCTION(LLVM::isCompatibleFloatingPointType), KEEL_FUNCTION(LLVM::isCompatibleVectorType);
  KEEL_FUNCTION(LLVM::isLoadableType), KEEL_FUNCTION(sparse_tensor::getSparseTensorEncoding);
  KEEL_FUNCTION(emitc::isSupportedEmitCType), KEEL_FUNCTION(emitc::isSupportedFloatType);
  KEEL_FUNCTION(emitc::isIntegerIndexOrOpaqueType), KEEL_FUNCTION(emitc::isSupportedIntegerType);
  KEEL_FUNCTION(smt::isAnySMTValueType), KEEL_FUNCTION(smt::isAnyNonFuncSMTValueType);
  table.add("LLVM::isScalableVectorType", [](VectorType type) { return type.isScalable(); });
  table.add("LLVM::LLVMPointerType::get",
            [](MLIRContext *context) { return LLVM::LLVMPointerType::get(context); });
  table.add("LLVM::LLVMPointerType::get", [](MLIRContext *context, int64_t space) {
    return LLVM::LLVMPointerType::get(context, space);
  });

  KEEL_METHOD(LLVM::LLVMPointerType, getAddressSpace), KEEL_METHOD(LLVM::LLVMStructType, getBody);
  KEEL_METHOD(LLVM::LLVMArrayType, getElementType), KEEL_METHOD(gpu::MMAMatrixType, getElementType);
  KEEL_METHOD(pdl::RangeType, getElementType), KEEL_METHOD(quant::QuantizedType, isSigned);
  KEEL_METHOD(quant::QuantizedType, getStorageTypeIntegralWidth),
      KEEL_METHOD(quant::QuantizedType, getStorageType);
  KEEL_METHOD(quant::QuantizedType, getExpressedType),
      KEEL_METHOD(spirv::PointerType, getPointeeType);
  KEEL_METHOD(spirv::CooperativeMatrixType, getElementType),
      KEEL_METHOD(spirv::MatrixType, getElementType);
  KEEL_METHOD(spirv::TensorArmType, getElementType),
      KEEL_METHOD(spirv::SampledImageType, getImageType);
  KEEL_METHOD(spirv::ImageType, getElementType);
}

void addDialectClasses(ClassTable &table) {
  KEEL_ADD_CLASSES(table, LLVM::LLVMArrayType, LLVM::LLVMFunctionType, LLVM::LLVMPointerType,
                   LLVM::LLVMStructType, LLVM::LLVMTokenType, LLVM::LLVMVoidType, LLVM::DINodeAttr,
                   LLVM::DIScopeAttr, LLVM::DITypeAttr, LLVM::DIVariableAttr, gpu::AsyncTokenType,
                   gpu::MMAMatrixType, gpu::SparseDnTensorHandleType, gpu::SparseSpGEMMOpHandleType,
                   gpu::SparseSpMatHandleType, pdl::PDLType, pdl::RangeType, quant::QuantizedType,
                   quant::UniformQuantizedType, quant::UniformQuantizedPerAxisType,
                   quant::UniformQuantizedSubChannelType, spirv::ArrayType,
                   spirv::CooperativeMatrixType, spirv::ImageType, spirv::MatrixType,
                   spirv::PointerType, spirv::RuntimeArrayType, spirv::SampledImageType,
                   spirv::StructType, spirv::TensorArmType);
}

} // namespace keel::define
