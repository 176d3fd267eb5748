#include "compat/Binaries.h"

#include "compat/bytecode/Invariants.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/LLVMBitCodes.h"
#include "llvm/Bitstream/BitstreamReader.h"

using namespace mlir;
namespace bitc = llvm::bitc;

namespace keel {
namespace {

/// The number in a record for which LLVM makes room at once, or zero.
uint64_t countIn(unsigned block, unsigned code, ArrayRef<uint64_t> record) {
  if (block == bitc::PARAMATTR_GROUP_BLOCK_ID && code == bitc::PARAMATTR_GRP_CODE_ENTRY)
    return record.size() > 1 && uint32_t(record[1]) != UINT32_MAX ? uint32_t(record[1]) : 0;
  bool isCount = (block == bitc::TYPE_BLOCK_ID_NEW && code == bitc::TYPE_CODE_NUMENTRY) ||
                 (block == bitc::FUNCTION_BLOCK_ID && code == bitc::FUNC_CODE_DECLAREBLOCKS);
  return isCount && !record.empty() ? record[0] : 0;
}

/// Whether a record in the block of a function is one of its instructions.
bool isInstruction(unsigned code) {
  return !llvm::is_contained<unsigned>(
      {bitc::FUNC_CODE_DECLAREBLOCKS, bitc::FUNC_CODE_DEBUG_LOC, bitc::FUNC_CODE_DEBUG_LOC_AGAIN,
       bitc::FUNC_CODE_OPERAND_BUNDLE, bitc::FUNC_CODE_BLOCKADDR_USERS,
       bitc::FUNC_CODE_DEBUG_RECORD_VALUE, bitc::FUNC_CODE_DEBUG_RECORD_DECLARE,
       bitc::FUNC_CODE_DEBUG_RECORD_ASSIGN, bitc::FUNC_CODE_DEBUG_RECORD_VALUE_SIMPLE,
       bitc::FUNC_CODE_DEBUG_RECORD_LABEL, bitc::FUNC_CODE_DEBUG_RECORD_DECLARE_VALUE},
      code);
}

bool attachesToInstruction(unsigned block, unsigned code, ArrayRef<uint64_t> record) {
  return block == bitc::METADATA_ATTACHMENT_ID && code == bitc::METADATA_ATTACHMENT &&
         record.size() % 2 == 1;
}

llvm::Error checkRecords(llvm::BitstreamCursor cursor) {
  using llvm::BitstreamEntry;
  // Each thing that is counted takes at least a bit.
  uint64_t limit = cursor.SizeInBytes() * 8;
  std::optional<llvm::BitstreamBlockInfo> abbreviations;
  SmallVector<unsigned> blocks;
  SmallVector<uint64_t> record;
  uint64_t instructions = 0;
  for (bool isInModule = false; !isInModule || !blocks.empty();) {
    BitstreamEntry entry{};
    if (llvm::Error error = cursor.advance().moveInto(entry))
      return error;
    if (entry.Kind == BitstreamEntry::SubBlock && entry.ID == bitc::BLOCKINFO_BLOCK_ID) {
      if (llvm::Error error = cursor.ReadBlockInfoBlock().moveInto(abbreviations))
        return error;
      cursor.setBlockInfo(abbreviations ? &*abbreviations : nullptr);
    } else if (entry.Kind == BitstreamEntry::SubBlock) {
      blocks.push_back(entry.ID);
      if (entry.ID == bitc::FUNCTION_BLOCK_ID)
        instructions = 0;
      isInModule |= entry.ID == bitc::MODULE_BLOCK_ID;
      if (llvm::Error error = cursor.EnterSubBlock(entry.ID))
        return error;
    } else if (entry.Kind == BitstreamEntry::Error || blocks.empty()) {
      return llvm::createStringError("a block is malformed or cut short");
    } else if (entry.Kind == BitstreamEntry::EndBlock) {
      blocks.pop_back();
    } else {
      unsigned code = 0;
      record.clear();
      if (llvm::Error error = cursor.readRecord(entry.ID, record).moveInto(code))
        return error;
      if (countIn(blocks.back(), code, record) > limit)
        return llvm::createStringError("a count is larger than the file");
      instructions += blocks.back() == bitc::FUNCTION_BLOCK_ID && isInstruction(code);
      if (attachesToInstruction(blocks.back(), code, record) && record[0] >= instructions)
        return llvm::createStringError("metadata is attached to an instruction that is not there");
    }
  }
  return llvm::Error::success();
}

} // namespace

llvm::Error checkBitcode(StringRef bitcode) {
  const unsigned char *begin = bitcode.bytes_begin(), *end = bitcode.bytes_end();
  constexpr size_t magicSize = 4;
  if (bitcode.size() < magicSize || !llvm::isBitcode(begin, end))
    return llvm::Error::success();
  if (llvm::isBitcodeWrapper(begin, end) &&
      llvm::SkipBitcodeWrapperHeader(begin, end, /*VerifyBufferSize=*/true))
    return llvm::createStringError("the wrapper's header is wrong");
  llvm::BitstreamCursor cursor(ArrayRef(begin, end));
  if (llvm::Error error = cursor.Read(8 * magicSize).takeError())
    return error;
  return checkRecords(std::move(cursor));
}

LogicalResult checkDeserialized(Operation *root) {
  DenseSet<Value> values;
  DenseSet<Block *> blocks;
  root->walk([&](Block *block) {
    blocks.insert(block);
    values.insert_range(block->getArguments());
    for (Operation &op : *block)
      values.insert_range(op.getResults());
  });

  // Not the op's own emitError, which would print it.
  Operation *current = nullptr;
  auto complain = [&] {
    return emitError(current->getLoc()) << "'" << current->getName() << "' op is damaged: ";
  };
  AttrTypeWalker parts;
  parts.addWalk([&](Attribute each) { return WalkResult(bytecode::checkDecoded(each, complain)); });
  parts.addWalk([&](Type each) { return WalkResult(bytecode::checkDecoded(each, complain)); });
  auto checkType = [&](Type type) {
    return type ? !parts.walk(type).wasInterrupted() : (complain() << "a value has no type", false);
  };

  auto check = [&](Operation *op) -> WalkResult {
    current = op;
    if (!llvm::all_of(op->getOperands(), [&](Value each) { return values.contains(each); }) ||
        !llvm::all_of(op->getSuccessors(), [&](Block *each) { return blocks.contains(each); }))
      return complain() << "it uses something that is not defined";
    bool isWhole = llvm::all_of(op->getResultTypes(), checkType);
    for (Region &region : op->getRegions())
      for (Block &block : region)
        isWhole = isWhole && llvm::all_of(block.getArgumentTypes(), checkType);
    for (NamedAttribute attribute : op->getAttrs())
      isWhole = isWhole && !parts.walk(attribute.getValue()).wasInterrupted();
    return success(isWhole);
  };
  return failure(root->walk(check).wasInterrupted());
}

} // namespace keel
