#include "platform/Signals.h"

#include "platform/Interrupt.h"

#include "llvm/ADT/STLExtras.h"

#include <array>
#include <memory>
#include <span>
#include <utility>

namespace keel {
namespace {

using Handler = void (*)(int, siginfo_t *, void *);

constexpr std::array fatalSignals{SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
/// How many different handlers of one signal we can stand in front of.
constexpr size_t maxPredecessors = 32;

struct Predecessors {
  std::array<struct sigaction, maxPredecessors> actions;
  size_t size;
};
std::array<Predecessors, fatalSignals.size()> predecessorsBySignal;
SignalFilter activeFilter;

Predecessors &predecessorsOf(int signal) {
  return predecessorsBySignal[llvm::find(fatalSignals, signal) - fatalSignals.begin()];
}

/// Does what the kernel would have done with `action`.
void passOn(const struct sigaction &action, int signal, siginfo_t *info, void *state) {
  bool isFault = info->si_code > 0;
  bool isHandler = action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
  if (action.sa_handler == SIG_IGN && !isFault)
    return;
  if (!isHandler || (action.sa_flags & SA_RESETHAND))
    std::signal(signal, SIG_DFL);
  if (!isHandler) {
    // A faulting instruction runs again, and brings its details along.
    if (!isFault || signal == SIGTRAP)
      raise(signal);
    return;
  }
  sigset_t blocked = action.sa_mask;
  if (!(action.sa_flags & SA_NODEFER))
    sigaddset(&blocked, signal);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  if (action.sa_flags & SA_SIGINFO)
    action.sa_sigaction(signal, info, state);
  else
    action.sa_handler(signal);
}

template <size_t predecessor>
void onSignal(int signal, siginfo_t *info, void *state) {
  activeFilter(signal, *info, *static_cast<ucontext_t *>(state));
  passOn(predecessorsOf(signal).actions[predecessor], signal, info, state);
}

constexpr auto entryPoints = []<size_t... indices>(std::index_sequence<indices...>) {
  return std::array<Handler, maxPredecessors>{onSignal<indices>...};
}(std::make_index_sequence<maxPredecessors>());

/// Returns whether it had to.
bool goFirst(int signal) {
  struct sigaction current{};
  sigaction(signal, nullptr, &current);
  Predecessors &known = predecessorsOf(signal);
  if (llvm::is_contained(std::span(entryPoints).first(known.size), current.sa_sigaction))
    return false;
  size_t index = 0;
  while (index < known.size && (known.actions[index].sa_handler != current.sa_handler ||
                                known.actions[index].sa_flags != current.sa_flags))
    ++index;
  if (index == maxPredecessors)
    return false;
  if (index == known.size)
    known.actions[known.size++] = current;

  struct sigaction ours{};
  ours.sa_sigaction = entryPoints[index];
  // With the signal never blocked, a jump out of the handler has no mask to restore.
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | (current.sa_flags & SA_RESTART);
  sigaction(signal, &ours, nullptr);
  return true;
}

class SignalStack {
public:
  SignalStack() {
    stack_t current{};
    sigaltstack(nullptr, &current);
    if (!(current.ss_flags & SS_DISABLE))
      return;
    constexpr size_t size = size_t(1) << 16;
    memory = std::make_unique_for_overwrite<char[]>(size);
    stack_t ours{.ss_sp = memory.get(), .ss_flags = 0, .ss_size = size};
    sigaltstack(&ours, nullptr);
  }

  SignalStack(const SignalStack &) = delete;

  ~SignalStack() {
    stack_t current{}, none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
    sigaltstack(nullptr, &current);
    if (memory && current.ss_sp == memory.get())
      sigaltstack(&none, nullptr);
  }

private:
  std::unique_ptr<char[]> memory;
};

} // namespace

void filterFatalSignals(SignalFilter filter, SignalCheck check) {
  static Interval sinceThorough(std::chrono::milliseconds(1));
  activeFilter = filter;
  if (goFirst(fatalSignals.front()) || check == SignalCheck::Thorough || sinceThorough.hasPassed())
    llvm::for_each(llvm::drop_begin(fatalSignals), goFirst);
}

void ensureSignalStack() { thread_local SignalStack stack; }

} // namespace keel
