// Checked handles to IR. See Watch.h for the rules.

#pragma once

#include "lifetime/Tree.h"

namespace keel {

/// A counted reference to a Watch. An empty one throws on use.
class Ref {
public:
  Ref() = default;
  Ref(const Ref &other) : Ref(other.watch) {}
  Ref(Ref &&other) noexcept : watch(std::exchange(other.watch, nullptr)) {}
  Ref &operator=(Ref other) noexcept {
    std::swap(watch, other.watch);
    return *this;
  }
  ~Ref() {
    if (!watch)
      return;
    nb::handle context = watch->tree->context.object();
    if (--watch->refs == 0)
      Tree::release(watch);
    context.dec_ref();
  }

  explicit operator bool() const { return watch; }
  bool operator==(const Ref &) const = default;

  bool isAlive() const {
    return watch && watch->tree->context.mutex.tryAwait() && watch->isAlive();
  }

  // These work on dead objects too.
  Watch &getWatch() const {
    if (LLVM_UNLIKELY(!watch))
      throwStale("object", "");
    return *watch;
  }
  Tree &tree() const { return *getWatch().tree; }
  ContextBase &context() const { return tree().context; }
  const void *address() const { return watch ? watch->object : nullptr; }

  int traverse(visitproc visit, void *arg) const {
    return watch ? visit(watch->tree->context.object().ptr(), arg) : 0;
  }

protected:
  explicit Ref(Watch *target) : watch(target) {
    if (!watch)
      return;
    if (watch->refs++ == 0)
      ++watch->tree->pins;
    watch->tree->context.object().inc_ref();
  }

  void *checked(const char *noun, const char *relation) const {
    if (LLVM_LIKELY(watch))
      watch->tree->context.mutex.await();
    if (LLVM_UNLIKELY(!watch || !watch->isAlive()))
      throwStale(noun, relation);
    return watch->object;
  }

  Watch *watch = nullptr;

private:
  [[noreturn]] void throwStale(const char *noun, const char *relation) const;
};

// A constructor that takes a Tree is for an object known to be in it: a child, parent or sibling of
// something that has a Ref. What an op uses, or is used by, may be elsewhere: see `reached`.

class OpRef : public Ref {
public:
  OpRef() = default;
  OpRef(mlir::Operation *op, Tree &tree);
  /// For an op from anywhere. Takes time in proportion to its depth.
  OpRef(mlir::Operation *op, ContextBase &context) : OpRef(op, Tree::containing(context, op)) {}
  /// For an op found by following a use from `origin`.
  static OpRef reached(mlir::Operation *op, Tree &origin);
  /// Takes ownership of a new top-level op that uses nothing outside itself.
  static OpRef adopt(mlir::Operation *op, ContextBase &context) {
    return {op, Tree::create(context, op, /*owned=*/true)};
  }

  /// `ref` must stand for an op.
  static OpRef downcast(Ref ref) { return OpRef(std::move(ref)); }

  mlir::Operation *get() const { return static_cast<mlir::Operation *>(checked("operation", "")); }
  mlir::Operation *operator->() const { return get(); }

private:
  friend class ValueRef;
  explicit OpRef(Watch *watch) : Ref(watch) {}
  explicit OpRef(Ref &&ref) : Ref(std::move(ref)) {}
};

class BlockRef : public Ref {
public:
  BlockRef() = default;
  BlockRef(mlir::Block *block, Tree &tree);
  static BlockRef reached(mlir::Block *block, Tree &origin);
  /// `ref` must stand for a block.
  static BlockRef downcast(Ref ref) { return BlockRef(std::move(ref)); }

  mlir::Block *get() const { return static_cast<mlir::Block *>(checked("block", "a block of ")); }
  mlir::Block *operator->() const { return get(); }

private:
  explicit BlockRef(Ref &&ref) : Ref(std::move(ref)) {}
};

/// A region is part of its op's memory, and dies with it.
struct RegionRef {
  OpRef op;
  unsigned index = 0;

  mlir::Region &get() const { return op->getRegion(index); }
  bool operator==(const RegionRef &) const = default;
  int traverse(visitproc visit, void *arg) const { return op.traverse(visit, arg); }
};

/// Watches a block argument, or the op of a result.
class ValueRef : public Ref {
public:
  ValueRef() = default;
  ValueRef(mlir::Value value, Tree &tree);
  static ValueRef reached(mlir::Value value, Tree &origin);
  /// `op` must have been checked, and `index` be in range.
  static ValueRef result(const OpRef &op, unsigned index) {
    return {op.watch, static_cast<mlir::Operation *>(op.watch->object)->getResult(index)};
  }
  /// An op that stands in for a value. get() throws ValueError unless it has exactly one result.
  static ValueRef soleResult(const OpRef &op) {
    ValueRef sole = op ? result(op, 0) : ValueRef();
    sole.value.setInt(true);
    return sole;
  }

  mlir::Value get() const {
    if (LLVM_UNLIKELY(!watch || watch->tree->context.mutex.isHeld() || !watch->isAlive() ||
                      value.getInt()))
      return getUnusual();
    return value.getPointer();
  }

  bool isArgument() const { return watch && watch->kind == Watch::Kind::Argument; }
  /// For a result only.
  OpRef definingOp() const { return OpRef(watch); }
  /// That of the value, not of its op. It stays after death.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  const void *address() const { return value.getPointer().getAsOpaquePointer(); }

  bool operator==(const ValueRef &other) const {
    return watch == other.watch && address() == other.address();
  }

  static mlir::Value soleResultOf(mlir::Operation *op) {
    if (LLVM_UNLIKELY(op->getNumResults() != 1))
      throwNotOneResult(op);
    return op->getResult(0);
  }

private:
  ValueRef(Watch *watch, mlir::Value value) : Ref(watch), value(value) {}
  mlir::Value getUnusual() const;
  [[noreturn]] static void throwNotOneResult(mlir::Operation *op);

  /// With whether its op stands in for it.
  llvm::PointerIntPair<mlir::Value, 1, bool> value;
};

/// Throws ValueError unless `ref`, which is the argument `argument`, belongs to `context`.
inline void checkSameContext(const ContextBase &context, const Ref &ref, llvm::StringRef argument) {
  if (LLVM_UNLIKELY(&ref.context() != &context))
    throwValueError("{0} belongs to another context", argument);
}

} // namespace keel
