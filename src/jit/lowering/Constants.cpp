#include "jit/lowering/Constants.h"

#include "jit/lowering/Checker.h"
#include "jit/lowering/Collect.h"

#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

namespace keel::jit {
namespace {

/// LLVM may make use of the values of a constant up to this size.
constexpr size_t maxInlineBytes = 128;

} // namespace

std::unique_ptr<llvm::WritableMemoryBuffer> allocateConstant(size_t size) {
  auto buffer =
      llvm::WritableMemoryBuffer::getNewUninitMemBuffer(size, "", llvm::Align(constantAlignment));
  if (!buffer)
    throw std::bad_alloc();
  return buffer;
}

bool takesWholeBytes(Type element) {
  if (auto complex = dyn_cast<ComplexType>(element))
    element = complex.getElementType();
  return element.isIntOrIndexOrFloat() && widthOf(element) == 8 * bytesOf(element);
}

Constants::Constants(ModuleOp module, std::vector<ExternalConstant> computed)
    : module(module), symbols(module) {
  for (ExternalConstant &constant : computed)
    created[symbols.lookup(constant.symbol)] = std::move(constant.bytes);
}

std::optional<ArrayRef<char>> Constants::bytesIn(Value buffer) const {
  auto get = buffer.getDefiningOp<memref::GetGlobalOp>();
  return get ? bytesIn(symbols.lookup<memref::GlobalOp>(get.getName())) : std::nullopt;
}

std::optional<ArrayRef<char>> Constants::bytesIn(memref::GlobalOp global) const {
  if (auto found = created.find(global); found != created.end())
    return ArrayRef(found->second->getBufferStart(), found->second->getBufferEnd());
  MemRefType type = global.getType();
  if (!global.getConstant() || !type.getLayout().isIdentity() ||
      !takesWholeBytes(type.getElementType()))
    return std::nullopt;
  ArrayRef<char> bytes;
  if (auto dense = dyn_cast_if_present<DenseElementsAttr>(global.getInitialValueAttr()))
    bytes = dense.getRawData();
  else if (auto blob = dyn_cast_if_present<DenseResourceElementsAttr>(global.getInitialValueAttr()))
    bytes = blob.getData();
  // A splat is shorter, and so is a resource that was elided.
  if (bytes.empty() ||
      bytes.size() != type.getNumElements() * size_t(bytesOf(type.getElementType())))
    return std::nullopt;
  return bytes;
}

std::pair<memref::GlobalOp, MutableArrayRef<char>> Constants::create(Location loc,
                                                                     MemRefType type) {
  std::string name = (abi::constant + Twine(numNames++)).str();
  OpBuilder detached(loc.getContext());
  auto global = memref::GlobalOp::create(detached, loc, name, /*sym_visibility=*/StringAttr(), type,
                                         /*initial_value=*/Attribute(), /*constant=*/true,
                                         /*alignment=*/IntegerAttr());
  symbols.insert(global, module.getBody()->begin());
  auto buffer = allocateConstant(type.getNumElements() * bytesOf(type.getElementType()));
  MutableArrayRef<char> bytes = buffer->getBuffer();
  llvm::fill(bytes, 0);
  created[global] = std::move(buffer);
  return {global, bytes};
}

std::vector<ExternalConstant> Constants::extract() && {
  DenseMap<Operation *, SmallVector<memref::GetGlobalOp>> users;
  module.walk(
      [&](memref::GetGlobalOp get) { users[symbols.lookup(get.getName())].push_back(get); });
  std::vector<ExternalConstant> constants;
  for (auto global : llvm::make_early_inc_range(module.getOps<memref::GlobalOp>())) {
    std::optional<ArrayRef<char>> bytes = bytesIn(global);
    auto made = created.find(global);
    if (!bytes || global.getAlignment().value_or(0) > constantAlignment ||
        (made == created.end() && bytes->size() <= maxInlineBytes))
      continue;
    if (!users.contains(global)) {
      global.erase();
      continue;
    }
    std::unique_ptr<llvm::MemoryBuffer> contents;
    if (made != created.end()) {
      contents = std::move(made->second);
    } else {
      auto copy = allocateConstant(bytes->size());
      llvm::copy(*bytes, copy->getBufferStart());
      contents = std::move(copy);
      global.setName((abi::constant + Twine(numNames++)).str());
      global.setPublic();
      global.removeInitialValueAttr();
      for (memref::GetGlobalOp get : users[global])
        get.setName(global.getName());
    }
    constants.push_back({global.getName().str(), std::move(contents)});
  }
  return constants;
}

} // namespace keel::jit
