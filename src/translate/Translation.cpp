#include "translate/Translation.h"

#include "compat/ErrorStream.h"
#include "context/Verify.h"
#include "ir/Source.h"
#include "lifetime/CrossTreeUses.h"

using namespace mlir;

namespace keel {

static void runTranslation(Boundary &call, const Location &location, StringRef failure,
                           function_ref<bool()> body) {
  bool succeeded = false;
  {
    CapturedErrors written;
    succeeded = call.run(body, Boundary::Mode::ReleaseGil);
    if (StringRef text = StringRef(written.text()).trim(); !succeeded && !text.empty())
      emitError(location, text);
  }
  if (call.crash())
    call.emitError(location) << "LLVM cannot go on with this input: " << *call.crash();
  if (!succeeded)
    call.fail(failure);
}

void exportOp(const OpRef &ref, StringRef failure,
              function_ref<bool(Operation *, Location &)> body) {
  // MLIR counts the uses of values, and follows those of blocks.
  ParkedUses parked(ref);
  verifyOrThrow(ref, failure);
  Boundary call(Context::of(ref));
  Operation *op = ref.get();
  Location blamed = op->getLoc();
  runTranslation(call, blamed, failure, [&] { return body(op, blamed); });
  call.finish();
}

ModuleRef importModule(Context &context, StringRef failure,
                       function_ref<OwningOpRef<ModuleOp>()> body) {
  Boundary call(context);
  Operation *module = nullptr;
  runTranslation(call, UnknownLoc::get(context.get()), failure,
                 [&] { return (module = body().release()) != nullptr; });
  return {adoptParsed(call, module, failure, /*mayHaveDeepParts=*/true)};
}

void loadDialect(Context &context, StringRef name) {
  if (!context.get()->getOrLoadDialect(name))
    throwValueError("the context does not have the {0} dialect", name);
}

OpRef innerModule(const OpRef &op, StringRef name) {
  SmallVector<Operation *> found;
  if (isa<ModuleOp>(op.get()))
    for (Region &region : op->getRegions())
      for (Operation &child : region.getOps())
        if (child.getName().getStringRef() == name)
          found.push_back(&child);
  if (found.size() > 1)
    throwValueError("module holds {0} {1} ops; give one of them", found.size(), name);
  return found.empty() ? op : OpRef(found.front(), op.tree());
}

} // namespace keel
