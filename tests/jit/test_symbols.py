"""External functions from `symbols` and `shared_libs`."""

import ctypes
import gc
import math
import os
import pickle
import subprocess
import weakref

import cffi
import numpy as np
import pytest

import mlir.jit
from ir_support import run_python
from jit_support import compile_text
from mlir import ir
from mlir.runtime import make_nd_memref_descriptor, ranked_memref_to_numpy

Unary = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)
LIBM = ctypes.CDLL("libm.so.6")


def calling(name="outside", **settings):
    """@f(x) is name(x) + log(x)."""
    text = f"""func.func private @{name}(f64) -> f64
    func.func @f(%x: f64) -> f64 {{
      %y = func.call @{name}(%x) : (f64) -> f64
      %log = math.log %x : f64
      %sum = arith.addf %y, %log : f64
      return %sum : f64 }}"""
    return mlir.jit.compile(ir.Module.parse(text, ir.Context()), **settings)


def build_library(folder, factor):
    source, library = folder / f"times{factor}.c", folder / f"libtimes{factor}.so"
    source.write_text(f"double outside(double x) {{ return {factor} * x; }}")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    return library


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("library"), 3)


@pytest.mark.parametrize(
    "make",
    [
        lambda: LIBM.cos,
        lambda: ctypes.cast(LIBM.cos, ctypes.c_void_p),
        lambda: ctypes.cast(LIBM.cos, ctypes.c_void_p).value,
        lambda: np.uint64(ctypes.cast(LIBM.cos, ctypes.c_void_p).value),
        lambda: Unary(math.cos),
        lambda: cffi.FFI().callback("double(double)", math.cos),
    ],
)
def test_each_kind_of_pointer_is_kept_alive(make):
    symbols = {"outside": make(), "unused": 1}
    f = calling(symbols=symbols).f
    symbols.clear()
    gc.collect()
    others = [Unary(math.sin) for _ in range(10)]
    assert f(1) == math.cos(1) != others[0](1)


def test_a_library_that_cffi_would_close_stays(tmp_path):
    ffi = cffi.FFI()
    ffi.cdef("double outside(double);")
    opened = ffi.dlopen(str(build_library(tmp_path, 5)))
    f = calling(symbols={"outside": opened.outside}).f
    ffi.dlclose(opened)
    assert f(1) == 5


@pytest.mark.parametrize("name", ["log", "sqrt"])
def test_a_name_of_the_c_library_means_the_users_function_in_calls_only(name):
    assert calling(name, symbols={name: Unary(lambda x: 100)}).f(4) == 100 + math.log(4)


@pytest.mark.parametrize("key", ["fill", "_mlir_ciface_fill"])
def test_the_c_interface(key, context):
    @ctypes.CFUNCTYPE(None, ctypes.POINTER(make_nd_memref_descriptor(1, ctypes.c_float)))
    def fill(descriptor):
        ranked_memref_to_numpy(descriptor)[:] = 7

    module = ir.Module.parse("""
    func.func private @fill(memref<?xf32>) attributes {llvm.emit_c_interface}
    func.func @f(%x: memref<?xf32>) {
      func.call @fill(%x) : (memref<?xf32>) -> ()
      return }""")
    x = np.zeros(3, np.float32)
    mlir.jit.compile(module, symbols={key: fill}).f(x)
    assert list(x) == [7, 7, 7]


def test_a_callback_that_refers_to_its_kernels_is_collected():
    class Owner:
        def __init__(self):
            self.kernels = calling(symbols={"outside": Unary(self.outside)})

        def outside(self, x):
            return 2 if x == 1 else self.kernels.f(1)

    owner = Owner()
    assert owner.kernels.f(2) == 2 + math.log(2)
    owner = weakref.ref(owner)
    gc.collect()
    assert owner() is None


def test_the_order_of_the_search(library, tmp_path):
    other = build_library(tmp_path, 4)
    assert calling(shared_libs=[library, other]).f(1) == 3
    assert calling(shared_libs=[str(other), library]).f(1) == 4
    assert calling(shared_libs=[library], symbols={"outside": LIBM.exp}).f(1) == math.e
    assert calling("cbrt", shared_libs=["libm.so.6"]).f(1) == 1
    with pytest.raises(ir.MLIRError, match="nothing defines the symbol 'outside'"):
        calling()


@pytest.mark.parametrize(
    "settings, error, message",
    [
        ({"symbols": [1]}, TypeError, "symbols must be a mapping"),
        ({"symbols": {1: 1}}, TypeError, "a key of symbols must be a str"),
        ({"symbols": {"a": math.cos}}, TypeError, r"symbols\['a'\] must be an address, or a"),
        ({"symbols": {"a": True}}, TypeError, "not bool"),
        ({"symbols": {"a": cffi.FFI().cast("int", 1)}}, TypeError, "must be an address"),
        ({"symbols": {"a": Unary()}}, ValueError, "is 0, which is no address"),
        ({"symbols": {"a": -1}}, ValueError, "is -1, which is no address"),
        ({"symbols": {"free": 1}}, ValueError, "cannot replace 'free'"),
        ({"shared_libs": ["libabsent.so"]}, OSError, "shared_libs cannot be loaded: libabsent.so"),
        ({"shared_libs": [""]}, ValueError, "empty path"),
        ({"shared_libs": "libm.so.6"}, TypeError, "shared_libs must be a sequence of paths, not s"),
        ({"shared_libs": [1]}, TypeError, "each of shared_libs must be a str or an os.PathLike"),
        ({"shared_libs": ["a\0"]}, ValueError, "each of shared_libs must not hold a null"),
    ],
)
def test_bad_arguments(settings, error, message):
    with pytest.raises(error, match=message):
        calling(**settings)


def test_files_that_the_dynamic_loader_would_not_survive(library, tmp_path):
    (tmp_path / "short.so").write_bytes(library.read_bytes()[:2000])
    os.mkfifo(tmp_path / "pipe.so")
    for name, cause in ("short.so", "the file is cut short"), ("pipe.so", "it is a pipe"):
        with pytest.raises(OSError, match=f"shared_libs cannot be loaded: .*{name}: {cause}"):
            calling(shared_libs=[tmp_path / name])


def test_load_needs_them_again(library, tmp_path):
    path = tmp_path / "kernels"
    calling("cbrt", symbols={"cbrt": LIBM.cos}).save(path)
    with pytest.raises(ValueError, match="with 'cbrt' from symbols or shared_libs, which must be"):
        mlir.jit.load(path)
    assert mlir.jit.load(path, symbols={"cbrt": LIBM.sin}).f(1) == math.sin(1)

    calling(shared_libs=[library]).save(path)
    with pytest.raises(ValueError, match="'outside'"):
        mlir.jit.load(path)
    assert mlir.jit.load(path, shared_libs=[library]).f(1) == 3


def test_load_can_replace_what_came_from_the_process(tmp_path):
    calling("fabs").save(tmp_path / "kernels")
    assert mlir.jit.load(tmp_path / "kernels", symbols={"fabs": LIBM.cos}).f(1) == math.cos(1)


def test_a_pickle_has_libraries_and_never_an_address(library, monkeypatch):
    monkeypatch.chdir(library.parent)
    data = pickle.dumps(calling(shared_libs=[library.name], symbols={"unused": 1}).f)
    monkeypatch.chdir("/")
    assert bytes(library) in data and pickle.loads(data)(1) == 3
    kernels = calling(symbols={"outside": LIBM.cos})
    for each in (kernels, kernels.f):
        with pytest.raises(
            TypeError, match="cannot pickle kernels that get 'outside' from symbols"
        ):
            pickle.dumps(each)


@pytest.mark.parametrize("shift", [0, 1, 64])
def test_an_external_global_may_be_an_argument_too(shift):
    whole, row = np.arange(128, dtype=np.float32), "memref<64xf32>"
    f = compile_text(
        f"""memref.global @table : {row}
        func.func @f(%out: {row}) {{
          %table = memref.get_global @table : {row}
          linalg.add ins(%table, %table : {row}, {row}) outs(%out : {row})
          return }}""",
        symbols={"table": whole.ctypes.data},
    ).f
    f(whole[shift : shift + 64])
    assert (whole[shift : shift + 64] == 2 * np.arange(64)).all()


def test_a_global_that_claims_to_be_near_the_code():
    number = ctypes.c_int64(17)
    kernels = compile_text(
        """llvm.mlir.global external hidden @number() {dso_local} : i64
        func.func @f() -> i64 {
          %address = llvm.mlir.addressof @number : !llvm.ptr
          %r = llvm.load %address : !llvm.ptr -> i64
          return %r : i64 }""",
        symbols={"number": ctypes.addressof(number)},
    )
    assert kernels.f() == 17


def test_code_reaches_a_library_wherever_there_is_room_for_it():
    """Each round leaves a few pages free, and the next free ones 8 GB away."""
    output = run_python('''
        import mmap, pickle
        import cffi
        import mlir.jit
        from mlir import ir

        with ir.Context():
            saved = pickle.dumps(mlir.jit.compile(ir.Module.parse("""
              func.func private @logb(f64) -> f64
              func.func @f(%x: f64) -> f64 {
                %y = call @logb(%x) : (f64) -> f64
                return %y : f64 }""")))
        ffi = cffi.FFI()
        ffi.cdef("size_t mmap(size_t, size_t, int, int, int, long); int munmap(size_t, size_t);")
        libc, gulf, kept = ffi.dlopen(None), 1 << 33, [pickle.loads(saved)]

        def take(size):
            return libc.mmap(0, size, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)

        for pages in range(1, 7):
            start, room = take(gulf), pages * mmap.PAGESIZE
            while take(mmap.PAGESIZE) > start:
                pass
            libc.munmap(start + gulf - room, room)
            kept.append(pickle.loads(saved))
            print(kept[-1].f(8.0))
    ''')
    assert output.split() == ["3.0"] * 6
