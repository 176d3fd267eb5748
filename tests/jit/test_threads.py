"""Calls on several threads: the same bits, and the same ways to end."""

import concurrent.futures
import ctypes
import os
import signal

import numpy as np
import pytest

from ir_support import run_python
from jit_support import allocated_bytes, assert_same, compile_text, kernel_calls, structured

T = "tensor<?x?xf32>"
LAYER = f"""
func.func @f(%a: {T}, %b: {T}, %c: {T}) -> ({T}, {T}) {{
  %product = linalg.matmul ins(%a, %b : {T}, {T}) outs(%c : {T}) -> {T}
  %squashed = math.tanh %product : {T}
  %rows = linalg.softmax dimension(1) ins(%squashed : {T}) outs(%c : {T}) -> {T}
  %columns = linalg.softmax dimension(0) ins(%squashed : {T}) outs(%c : {T}) -> {T}
  return %rows, %columns : {T}, {T}
}}"""
STRIDED = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
ENDLESS = np.broadcast_to(np.float32(1), (64, 2**40))


def operands(m=203, n=1301, k=517):
    rng = np.random.default_rng(m)
    return [rng.standard_normal(shape, np.float32) / 9 for shape in ((m, k), (k, n), (m, n))]


@pytest.fixture(scope="module")
def alone():
    return compile_text(LAYER, threads=1).f


@pytest.fixture(scope="module")
def shared():
    return compile_text(LAYER, threads=3).f


@pytest.fixture(scope="module")
def matmul():
    return compile_text(structured("matmul", [STRIDED] * 2, STRIDED), threads=3).f


def assert_same_results(got, expected):
    for one, other in zip(got, expected, strict=True):
        assert_same(one, other)


@pytest.mark.parametrize("threads", [2, 3, 7, 64])
def test_any_number_of_threads_gives_the_same_bits(alone, threads):
    f = compile_text(LAYER, threads=threads).f
    for sizes in [(203, 1301, 517), (1, 5000, 300), (5000, 1, 300), (7, 40, 9000), (0, 9, 9)]:
        assert_same_results(f(*operands(*sizes)), alone(*operands(*sizes)))


@pytest.mark.parametrize("threads", [0, -1, 1025])
def test_a_number_out_of_range(threads):
    with pytest.raises(ValueError, match=f"threads must be from 1 to 1024, not {threads}"):
        compile_text(LAYER, threads=threads)


def test_a_small_kernel_is_not_shared():
    t = "tensor<8x8xf32>"
    assert kernel_calls(compile_text(structured("matmul", [t, t], t)))[-1].startswith("kernel")


def test_helpers_round_as_the_caller_does(alone, shared):
    libm, arrays, toward_zero = ctypes.CDLL("libm.so.6"), operands(), 0xC00
    toward_zero <<= 12 * (os.uname().machine == "aarch64")
    nearest = shared(*arrays)
    assert libm.fesetround(toward_zero) == 0
    try:
        got, expected = shared(*arrays), alone(*arrays)
    finally:
        libm.fesetround(0)
    assert_same_results(got, expected)
    assert (got[0] != nearest[0]).any()


def test_callers_at_once(alone, shared):
    inputs = [operands(m) for m in range(60, 76)]
    with concurrent.futures.ThreadPoolExecutor(6) as callers:
        results = list(callers.map(lambda arrays: shared(*arrays), inputs))
    for arrays, got in zip(inputs, results, strict=True):
        assert_same_results(got, alone(*arrays))


def interrupt(call, handler):
    usual = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)


def test_ctrl_c_stops_every_thread(matmul):
    out = np.zeros((64, 64), np.float32)
    matmul(ENDLESS[:, :9999], ENDLESS.T[:9999], out)
    before = allocated_bytes()
    with pytest.raises(KeyboardInterrupt):
        interrupt(lambda: matmul(ENDLESS, ENDLESS.T, out), signal.default_int_handler)
    assert allocated_bytes() - before < 2**16  # The packed block of one thread takes more.
    out[...] = 0
    matmul(ENDLESS[:, :9999], ENDLESS.T[:9999], out)
    assert (out == 9999).all()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_child_of_a_fork_has_threads_of_its_own(shared):
    arrays = operands()
    expected = shared(*arrays)
    if (child := os.fork()) == 0:
        same = (shared(*arrays)[0] == expected[0]).all()
        os._exit(0 if same and len(os.listdir("/proc/self/task")) >= 3 else 1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_in_the_middle_of_a_call(matmul):
    parent = os.getpid()

    def fork(*_):
        if (child := os.fork()) != 0:
            raise ChildProcessError(os.waitpid(child, 0)[1])

    try:
        interrupt(lambda: matmul(ENDLESS, ENDLESS.T, np.zeros((64, 64), np.float32)), fork)
    except (RuntimeError, ChildProcessError) as error:
        if os.getpid() != parent:
            os._exit(0 if "the process forked" in str(error) else 1)
        ending = error.args
    assert ending == (0,)


PRELUDE = f"""
import os, resource, time
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import numpy as np, mlir.jit
from mlir import ir
def compiled(**settings):
    return mlir.jit.compile(ir.Module.parse({LAYER!r}, ir.Context()), **settings).f
def helpers():
    return [task for task in os.listdir("/proc/self/task") if int(task) != os.getpid()]
def run(f, size):
    return f(*[np.ones((size, size), np.float32)] * 3)[0].sum(1).round().tolist() == [1] * size
"""


def test_threads_start_for_a_large_call_and_then_sleep():
    run_python(
        PRELUDE
        + """
f, before = compiled(threads=4), len(helpers())
assert run(f, 8) and len(helpers()) == before
assert run(f, 512) and len(helpers()) == before + 3
def state(task):
    return open(f"/proc/self/task/{task}/stat").read().rpartition(")")[2].split()[0]
while any(state(task) != "S" for task in helpers()):
    time.sleep(0.01)
"""
    )


def test_the_default_is_the_cores_that_the_process_may_use():
    run_python(
        PRELUDE
        + """
cores = sorted(os.sched_getaffinity(0))
for allowed in (cores[:1], cores[:2]):
    os.sched_setaffinity(0, allowed)
    f, before = compiled(), len(helpers())
    assert run(f, 512) and len(helpers()) == before + len(allowed) - 1
"""
    )


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="it needs room of its own")
def test_a_call_does_without_threads_that_cannot_start():
    run_python(
        PRELUDE
        + """
f, before = compiled(threads=200), len(helpers())
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 2**27, size + 2**27))
assert run(f, 512) and len(helpers()) == before
"""
    )


def test_helpers_leave_signals_to_the_program():
    run_python(
        PRELUDE
        + """
import signal
assert run(compiled(threads=2), 512)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
os.kill(os.getpid(), signal.SIGTERM)
assert signal.sigwait([signal.SIGTERM]) == signal.SIGTERM
"""
    )
