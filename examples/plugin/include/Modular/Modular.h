#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "Modular/ModularOpsDialect.h.inc"
#include "Modular/ModularOpsEnums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "Modular/ModularOpsTypes.h.inc"

#define GET_ATTRDEF_CLASSES
#include "Modular/ModularOpsAttrs.h.inc"

#define GET_OP_CLASSES
#include "Modular/ModularOps.h.inc"
