#include "jit/export/Entry.h"

#include "jit/export/runtime/Status.h"
#include "jit/runtime/Codegen.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace keel::jit {
namespace {

keel_status statusFor(Check::Kind kind) {
  switch (kind) {
  case Check::Kind::Memory:
    return KEEL_MEMORY_ERROR;
  case Check::Kind::Value:
    return KEEL_VALUE_ERROR;
  case Check::Kind::Bounds:
    return KEEL_INDEX_ERROR;
  case Check::Kind::Division:
    return KEEL_ZERO_DIVISION_ERROR;
  case Check::Kind::Assertion:
    break;
  }
  return KEEL_RUNTIME_ERROR;
}

/// Makes the structs of export/runtime/Runtime.h, field by field.
class Tables {
public:
  explicit Tables(Module &module) : module(module), builder(module.getContext()) {}

  Constant *describe(const Signature &signature, ArrayRef<Check> checks, StringRef features) {
    ResultLayout layout(signature);
    Fields parameters, results, messages;
    int64_t numFields = 0;
    for (const Parameter &parameter : signature.parameters) {
      addType(parameters, parameter, parameter.written, 0, parameter.label);
      numFields += parameter.numFields();
    }
    for (auto [index, type] : enumerate(signature.results))
      addType(results, type, false, layout.offsets[index], "result " + std::to_string(index + 1));
    for (const Check &check : checks) {
      messages.push_back(number(statusFor(check.kind)));
      for (size_t piece : seq(3))
        messages.push_back(piece < check.pieces.size() ? text(check.pieces[piece]) : null());
    }
    return table({text(signature.name), module.getFunction(entrySymbol(signature.name)),
                  number(signature.parameters.size()), number(signature.results.size()),
                  table(parameters), table(results), number(numFields), number(layout.bytes),
                  table(messages), text(features)});
  }

private:
  using Fields = SmallVector<Constant *>;

  void addType(Fields &fields, const ValueType &type, bool isWritten, size_t position,
               StringRef label) {
    append_values(fields, number(type.kind != ValueType::Kind::Scalar),
                  number(type.kind == ValueType::Kind::Tensor), number(isWritten),
                  number(isIndirect(type)), number(type.element.bytes),
                  number(type.element.alignment()), number(type.shape.size()), numbers(type.shape),
                  numbers(type.strides), number(type.offset), number(position), text(label));
  }

  Constant *number(int64_t value) { return builder.getInt64(value); }
  Constant *null() { return ConstantPointerNull::get(builder.getPtrTy()); }
  Constant *text(StringRef value) { return builder.CreateGlobalString(value, "", 0, &module); }
  Constant *numbers(ArrayRef<int64_t> values) {
    return table(map_to_vector(values, [&](int64_t value) { return number(value); }));
  }
  Constant *table(ArrayRef<Constant *> fields) {
    if (fields.empty())
      return null();
    Constant *contents = ConstantStruct::getAnon(fields);
    return new GlobalVariable(module, contents->getType(), /*isConstant=*/true,
                              GlobalValue::PrivateLinkage, contents);
  }

  Module &module;
  IRBuilder<> builder;
};

Type *typeOf(const CParameter &parameter, IRBuilder<> &builder) {
  if (parameter.kind == CParameter::Kind::Pointer)
    return builder.getPtrTy();
  if (parameter.kind == CParameter::Kind::Integer)
    return builder.getIntNTy(8 * parameter.bytes);
  return parameter.bytes == sizeof(float) ? builder.getFloatTy() : builder.getDoubleTy();
}

} // namespace

Function *addCEntry(Module &module, const CInterface &interface, const Signature &signature,
                    ArrayRef<Check> checks, StringRef features) {
  IRBuilder<> builder(module.getContext());
  SmallVector<Type *> types;
  for (const CGroup &group : interface.groups)
    for (const CParameter &parameter : group.parameters)
      types.push_back(typeOf(parameter, builder));
  unsigned numWords = types.size();
  types.push_back(builder.getPtrTy());

  auto *entry = Function::Create(FunctionType::get(builder.getInt32Ty(), types, false),
                                 GlobalValue::ExternalLinkage, interface.name, module);
  Function *call = module.getFunction((abi::prefix + "call").str());
  // Like the runtime, it must run on any processor, to tell that it is the wrong one.
  for (StringRef attribute : {"target-cpu", "target-features"})
    entry->addFnAttr(attribute, call->getFnAttribute(attribute).getValueAsString());

  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", entry));
  Type *word = builder.getInt64Ty();
  Value *words = builder.CreateAlloca(ArrayType::get(word, numWords));
  for (unsigned index : seq(numWords))
    builder.CreateStore(entry->getArg(index), builder.CreateConstGEP1_64(word, words, index));
  Constant *description = Tables(module).describe(signature, checks, features);
  builder.CreateRet(builder.CreateCall(call, {description, words, entry->getArg(numWords)}));
  return entry;
}

} // namespace keel::jit
