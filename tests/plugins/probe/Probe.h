#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "ProbeDialect.h.inc"
#include "ProbeEnums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "ProbeTypes.h.inc"

#define GET_ATTRDEF_CLASSES
#include "ProbeAttrs.h.inc"

#define GET_OP_CLASSES
#include "Probe.h.inc"
