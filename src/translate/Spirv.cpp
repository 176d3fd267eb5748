// to_spirv and from_spirv.

#include "compat/Binaries.h"
#include "translate/Bindings.h"
#include "translate/Translation.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/Target/SPIRV/Deserialization.h"
#include "mlir/Target/SPIRV/SPIRVBinaryUtils.h"
#include "mlir/Target/SPIRV/Serialization.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

nb::bytes toSpirv(const OpOrModule &given) {
  OpRef module = innerModule(given.op, spirv::ModuleOp::getOperationName());
  if (!isa<spirv::ModuleOp>(module.get()))
    throwValueError("module must be a spirv.module or hold one, but this {0} does not",
                    module->getName());
  SmallVector<uint32_t, 0> words;
  exportOp(module, "Unable to translate to SPIR-V", [&](Operation *op, Location &) {
    return succeeded(spirv::serialize(cast<spirv::ModuleOp>(op), words));
  });
  return nb::bytes(words.data(), words.size_in_bytes());
}

OwningOpRef<ModuleOp> readSpirv(StringRef binary, MLIRContext *context) {
  Location location = FileLineColLoc::get(context, "-", 0, 0);
  if (binary.size() % sizeof(uint32_t) != 0) {
    emitError(location) << "SPIR-V is made of 32-bit words, but this has " << binary.size()
                        << " bytes";
    return nullptr;
  }
  SmallVector<uint32_t, 0> words(binary.size() / sizeof(uint32_t));
  llvm::copy(binary, reinterpret_cast<char *>(words.data()));
  // The format allows either byte order.
  if (!words.empty() && words.front() == llvm::byteswap(spirv::kMagicNumber))
    llvm::transform(words, words.begin(), llvm::byteswap<uint32_t>);
  // MLIR reads a string, and the operands that it expects, without looking for the end.
  constexpr size_t padding = 64;
  words.append(padding, 0);

  spirv::ModuleOp read = spirv::deserialize(ArrayRef(words).drop_back(padding), context).release();
  // It leaks if it is not whole, when it may be too broken to destroy.
  if (!read || failed(checkDeserialized(read)))
    return nullptr;
  OwningOpRef<ModuleOp> module = ModuleOp::create(location);
  module->push_back(read);
  return module;
}

ModuleRef fromSpirv(const nb::bytes &binary, DefaultContext given) {
  Context &context = *given;
  loadDialect(context, "spirv");
  StringRef data(binary.c_str(), binary.size());
  MLIRContext *raw = context.get();
  return importModule(context, "Unable to import SPIR-V", [&] { return readSpirv(data, raw); });
}

} // namespace

void bindSpirv(nb::module_ &translate) {
  translate
      .def("to_spirv", toSpirv, "module"_a,
           "A spirv.module, or a module that holds one, as a SPIR-V binary.")
      .def("from_spirv", fromSpirv, "binary"_a, nb::kw_only(), contextArg(),
           "A SPIR-V binary as a module that holds a spirv.module.");
}

} // namespace keel
