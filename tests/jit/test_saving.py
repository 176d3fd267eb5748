"""Files and pickles of compiled kernels, and the stages that are made from their IR."""

import copy
import fcntl
import gc
import io
import logging
import multiprocessing
import os
import pickle
import resource
import signal
import stat
import struct
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from xxhash import xxh3_64_intdigest as checksum

import mlir.jit
from jit_support import allocated_bytes, assert_same, compile_text, shaped
from mlir import ir
from mlir.dialects import ext

WEIGHTS = np.arange(16 * 8, dtype=np.float32).reshape(16, 8)
X = np.arange(3 * 16, dtype=np.float32).reshape(3, 16) % 5
TEXT = f"""func.func @layer(%x: tensor<?x16xf32> loc("x"), %y: tensor<?x8xf32>)
  -> tensor<?x8xf32> {{ %w = arith.constant dense_resource<w> : tensor<16x8xf32>
  %r = linalg.matmul ins(%x, %w : tensor<?x16xf32>, tensor<16x8xf32>)
                     outs(%y : tensor<?x8xf32>) -> tensor<?x8xf32>
  return %r : tensor<?x8xf32>
}}
memref.global "private" @calls : memref<i64> = dense<0>
func.func @count(%step: i64) -> i64 {{
  %calls = memref.get_global @calls : memref<i64>
  %before = memref.atomic_rmw addi %step, %calls[] : (i64, memref<i64>) -> i64
  return %before : i64
}}
{{-# dialect_resources: {{ builtin: {{ w: "0x04000000{WEIGHTS.tobytes().hex()}" }} }} #-}}"""
SCHEDULE = """!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op) {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %tile, %loop = transform.structured.tile_using_for %matmul tile_sizes [0, 0, 4]
      : (!op) -> (!op, !op)
    transform.yield
  }
}"""
HERE = Path(__file__).parent
MAGIC = b"\x89Keel\r\n\x1a"
IDENTITY = 3


@pytest.fixture(scope="module")
def kernels():
    return compile_text(TEXT)


@pytest.fixture
def saved(kernels, tmp_path):
    kernels.save(tmp_path / "layer.keel")
    return tmp_path / "layer.keel"


@pytest.fixture
def recompilations(caplog):
    caplog.set_level(logging.INFO, "mlir.jit")
    return lambda: len(caplog.records)


def check_layer(layer):
    assert_same(layer(X, np.ones((3, 8), np.float32)), X @ WEIGHTS + 1)
    with pytest.raises(
        ValueError, match=r"linalg.matmul at line 3 .* argument 1 \(x\), which is 3"
    ):
        layer(X, np.ones((2, 8), np.float32))
    return True


def sections_of(data):
    """Reads the format as the manual describes it."""
    magic, version, count = struct.unpack_from("<8sQQ", data)
    assert (magic, version) == (MAGIC, 1)
    sections, end = [], 32 + 16 * count
    for size, expected in struct.iter_unpack("<QQ", data[24 : end - 8]):
        start = end + -end % 64
        sections.append(data[start : (end := start + size)])
        assert checksum(sections[-1]) == expected
    assert end == len(data)
    return sections


def file_of(sections, version=1):
    data = struct.pack("<8sQQ", MAGIC, version, len(sections))
    data += b"".join(struct.pack("<QQ", len(each), checksum(each)) for each in sections)
    data += struct.pack("<Q", checksum(data))
    for section in sections:
        data += bytes(-len(data) % 64) + section
    return data


def test_loading_compiles_nothing(kernels, saved, recompilations, monkeypatch):
    monkeypatch.delattr(ir, "Context")
    loaded = mlir.jit.load(str(saved))
    monkeypatch.undo()
    saved.unlink()
    assert (list(loaded), repr(loaded.layer)) == (list(kernels), repr(kernels.layer))
    assert check_layer(loaded.layer) and recompilations() == 0


def test_another_process_loads_the_code_itself(saved):
    program = f"""import logging, mlir.jit; logging.basicConfig(level="INFO")
print(mlir.jit.load({str(saved)!r}, threads=1).count(1))"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0\n", "")


def test_what_was_loaded_saves_the_same_bytes(saved, tmp_path):
    mlir.jit.load(saved).save(tmp_path / "again")
    data = saved.read_bytes()
    assert (tmp_path / "again").read_bytes() == data == file_of(sections_of(data))


@pytest.mark.parametrize("part", range(4), ids=["build", "system", "processor", "features"])
def test_code_from_elsewhere_never_runs(saved, recompilations, part):
    sections = sections_of(saved.read_bytes())
    identity = sections[IDENTITY].split(b" ")
    identity[part] += b"0"
    sections[IDENTITY:] = [b" ".join(identity), b"unreadable", b"\xcc" * 100]
    saved.write_bytes(file_of(sections))
    loaded = mlir.jit.load(saved)
    assert check_layer(loaded.layer) and recompilations() == 1
    loaded.save(saved)
    assert check_layer(mlir.jit.load(saved).layer) and recompilations() == 1


def test_the_identity_is_the_build_id_of_the_library(saved):
    library = mlir._mlir_libs._mlir.__file__
    notes = subprocess.run(["readelf", "-n", library], capture_output=True, check=True).stdout
    assert b"Build ID: " + sections_of(saved.read_bytes())[IDENTITY].split()[0] + b"\n" in notes


@pytest.mark.parametrize("suffix", ["keel", "pickle"])
def test_format_1_opens(suffix):
    """These were made from TEXT and SCHEDULE. Never make them again."""
    path = HERE / f"format_1.{suffix}"
    loaded = mlir.jit.load(path) if suffix == "keel" else pickle.loads(path.read_bytes())[0]
    assert check_layer(loaded.layer) and loaded.count(1) == 0
    assert "scf.for" in loaded.stages["scheduled"] and "vectorized" not in loaded.stages


def test_a_later_format_is_refused(saved):
    saved.write_bytes(file_of(sections_of(saved.read_bytes()), version=2))
    with pytest.raises(ValueError, match="has format 2, and needs a later release"):
        mlir.jit.load(saved)


def test_any_damage_is_an_error(saved):
    data = saved.read_bytes()
    places = [*range(200), *range(200, len(data), 97), len(data) - 1]
    flipped = (data[:i] + bytes([data[i] ^ 0x80]) + data[i + 1 :] for i in places)
    for damaged in [*flipped, *(data[:i] for i in places), data + b"\0", file_of([b"", b""])]:
        saved.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"load: '.*layer\.keel' (is damaged|does not hold)"):
            mlir.jit.load(saved)


def test_bad_paths(kernels, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, call in ("save", kernels.save), ("load", mlir.jit.load):
        with pytest.raises(FileNotFoundError, match=f"{name}: cannot .* path: No such") as caught:
            call(tmp_path / "absent/file")
        assert caught.value.filename == str(tmp_path / "absent/file")
        with pytest.raises(ValueError, match=f"{name}: path must not hold a null character"):
            call(tmp_path / "a\0b")
        with pytest.raises(TypeError, match=f"{name}: path must be a str or .*BytesIO"):
            call(io.BytesIO())
        with pytest.raises(IsADirectoryError):
            call(tmp_path)
        with pytest.raises(OSError, match="not supported"):
            call(tmp_path / "pipe")
    with pytest.raises(ValueError, match="path must name a file"):
        kernels.save("")
    assert os.listdir(tmp_path) == ["pipe"]


def test_saving_follows_a_link_and_keeps_permissions(kernels, tmp_path):
    folder = tmp_path / "100% é"
    folder.mkdir()
    (folder / "real").touch(0o640)
    (folder / "link").symlink_to("real")
    kernels.save(folder / "link")
    assert sorted(os.listdir(folder)) == ["link", "real"] and (folder / "link").is_symlink()
    assert stat.S_IMODE((folder / "real").stat().st_mode) == 0o640
    assert check_layer(mlir.jit.load(folder / "real").layer)


def test_saving_through_a_link_makes_its_file(kernels, tmp_path):
    (tmp_path / "latest").symlink_to("first")
    kernels.save(tmp_path / "latest")
    assert (tmp_path / "latest").is_symlink()
    assert check_layer(mlir.jit.load(tmp_path / "first").layer)

    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(OSError, match="Too many levels of symbolic links"):
        kernels.save(tmp_path / "loop")


@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o444, 0o777), (0o666, 0o555)])
def test_what_is_read_only_stays(kernels, tmp_path, monkeypatch, file_mode, folder_mode):
    monkeypatch.chdir(tmp_path)
    Path("kept").write_text("old")
    Path("kept").chmod(file_mode)
    tmp_path.chmod(folder_mode)
    user = os.geteuid()
    os.seteuid(user or 65534)  # Root may write anything.
    try:
        with pytest.raises(PermissionError, match="kept"):
            kernels.save("kept")
    finally:
        os.seteuid(user)
    assert (os.listdir(), Path("kept").read_text()) == (["kept"], "old")


def test_a_failed_write_leaves_the_old_file(kernels, saved):
    saved.write_bytes(b"old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            kernels.save(saved)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (os.listdir(saved.parent), saved.read_bytes()) == ([saved.name], b"old")


def test_a_reader_never_sees_half_a_file(kernels, saved):
    def use(turn):
        return kernels.save(saved) or True if turn % 2 else check_layer(mlir.jit.load(saved).layer)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(use, range(40)))


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles(kernels, protocol, recompilations):
    assert check_layer(pickle.loads(pickle.dumps(kernels, protocol)).layer)
    assert check_layer(pickle.loads(pickle.dumps(kernels.layer, protocol)))
    assert recompilations() == 0


def test_functions_in_one_pickle_share_fresh_globals():
    kernels = compile_text(TEXT)
    kernels.count(5)
    data = pickle.dumps([kernels, kernels.count, kernels.layer])
    assert data.count(MAGIC) == 1
    loaded, count, _ = pickle.loads(data)
    assert (count(2), loaded.count(0), kernels.count(0)) == (0, 2, 5)


def test_a_damaged_pickle(kernels):
    with pytest.raises(ValueError, match="the pickle is damaged"):
        pickle.loads(pickle.dumps(kernels).replace(b"\x7fELF", b"\x7fELK"))


def test_copies_and_closures(kernels):
    for original in (kernels, kernels.layer):
        assert copy.copy(original) is copy.deepcopy(original) is original
    layer = kernels.layer
    assert check_layer(cloudpickle.loads(cloudpickle.dumps(lambda *both: layer(*both))))


def test_a_pool_of_new_processes(kernels):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        result = pool.submit(kernels.layer, X, np.zeros((3, 8), np.float32)).result()
    assert_same(result, X @ WEIGHTS)


def test_loading_leaks_nothing(saved):
    mlir.jit.load(saved)
    before = allocated_bytes()
    for _ in range(200):
        mlir.jit.load(saved)
    assert allocated_bytes() - before < 10 * saved.stat().st_size


def test_the_weights_are_held_twice_at_most(context):
    weights = np.arange(1 << 20, dtype=np.float32)
    t = shaped(weights.shape)
    module = ir.Module.parse(f"""func.func @f() -> {t} {{
      %w = arith.constant dense<0.0> : {t}
      return %w : {t} }}""")
    mlir.jit.compile(module)
    constant = module.body.operations[0].entry_block.operations[0]
    constant.attributes["value"] = ir.DenseElementsAttr.get(weights)
    before = allocated_bytes()
    kernels = mlir.jit.compile(module)
    assert allocated_bytes() - before < 2.2 * weights.nbytes
    assert_same(pickle.loads(pickle.dumps(kernels)).f(), weights)


LARGE = np.arange(1 << 19, dtype=np.float32)


@pytest.fixture
def large(tmp_path):
    t = shaped(LARGE.shape)
    compile_text(f"""func.func @f() -> {t} {{
      %w = arith.constant dense<"0x{LARGE.tobytes().hex()}"> : {t}
      return %w : {t} }}""").save(tmp_path / "large.keel")
    return tmp_path / "large.keel"


def is_mapped(path):
    return str(path) in Path("/proc/self/maps").read_text()


@pytest.mark.parametrize(
    "change",
    [
        lambda path: path.write_bytes(b""),
        lambda path: os.truncate(path, 10),
        lambda path: subprocess.run(
            ["shred", "-n0", "-z", path], check=True, env={"PATH": os.defpath}
        ),
        lambda path: compile_text(TEXT).save(path),
        Path.unlink,
    ],
)
def test_kernels_stay_whatever_happens_to_a_large_file(large, change):
    data = large.read_bytes()
    first, second = mlir.jit.load(large), mlir.jit.load(large)
    with ThreadPoolExecutor(1) as pool:
        calls = pool.map(lambda _: (first.f() == LARGE).all(), range(50))
        change(large)
        assert all(calls)
    assert_same(second.f(), LARGE)
    assert data in pickle.dumps(second)


def test_a_large_file_that_is_open_for_writing_is_copied(large):
    with large.open("r+b") as file:
        kernels = mlir.jit.load(large)
        assert not is_mapped(large)
        file.truncate(0)
    assert_same(kernels.f(), LARGE)


def test_a_forked_child_needs_no_file(large):
    program = f"""import os, mlir.jit
kernels = mlir.jit.load({str(large)!r})
if os.fork() == 0:
    os.truncate({str(large)!r}, 0)
    print(kernels.f()[-1], flush=True)
    del kernels
    os._exit(0)
print(os.wait()[1], kernels.f()[-1])"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == f"{LARGE[-1]}\n0 {LARGE[-1]}\n", done.stderr


def test_a_mapping_ends_with_its_kernels(large):
    with large.open() as file:
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError:
            pytest.skip("the file system has no leases")
    files = os.listdir("/proc/self/fd")
    f = mlir.jit.load(large).f
    assert is_mapped(large)
    del f
    assert not is_mapped(large) and os.listdir("/proc/self/fd") == files


def test_a_name_that_is_not_utf_8():
    kernels = compile_text(r'func.func @"a\FF"() { return }')
    f = pickle.loads(pickle.dumps(kernels[r"a\xff"]))
    assert f.name == r"a\xff" and f.name in repr(f) and f() is None


def test_a_function_called_save(tmp_path):
    kernels = compile_text("func.func @save() { return }")
    assert kernels.save() is None
    mlir.jit.Kernels.save(kernels, tmp_path / "file")
    assert list(mlir.jit.load(tmp_path / "file")) == ["save"]


@pytest.mark.parametrize("schedule", [None, SCHEDULE])
def test_stages_outlive_the_module(schedule):
    with ir.Context():
        module = ir.Module.parse(TEXT)
        transforms = schedule and ir.Module.parse(schedule)
        kernels = mlir.jit.compile(module, schedule=transforms)
        module.body.operations[0].erase()
    del module, transforms
    gc.collect()
    data = pickle.dumps(kernels)
    assert b"llvm.func" not in data
    assert "linalg.matmul" in kernels.stages["linalg"] and "llvm.func" in kernels.stages["llvm"]
    assert ("vectorized" in kernels.stages) == (schedule is None)
    assert pickle.loads(data).stages == kernels.stages


def test_a_schedule_that_prints_runs_once(capfd):
    printing = SCHEDULE.replace("transform.yield", 'transform.print {name = "hi"}\ntransform.yield')
    kernels = compile_text(TEXT, printing)
    assert "scf.for" in pickle.loads(pickle.dumps(kernels)).stages["scheduled"]
    assert capfd.readouterr().out.count("IR printer: hi") == 1


def test_a_dialect_of_ones_own_is_needed_only_to_compile_again(tmp_path):
    class Own(ext.Dialect, name="own"):
        pass

    class Same(Own.Operation, name="same", traits=[ext.Pure]):
        value: ext.Operand[ir.IntegerType]
        out: ext.Result[ir.IntegerType]

        def fold(self, value):
            return self.value

    path = tmp_path / "own.keel"
    with ir.Context():
        Own.load()
        module = ir.Module.parse("""func.func @f(%x: i8) -> i8 {
          %r = "own.same"(%x) : (i8) -> i8
          return %r : i8 }""")
        mlir.jit.compile(module).save(path)
    loaded = mlir.jit.load(path)
    assert loaded.f(3) == 3 and "own.same" in loaded.stages["linalg"]

    path.write_bytes(file_of([*sections_of(path.read_bytes())[:IDENTITY], b"elsewhere"]))
    with pytest.raises(ir.MLIRError, match="dialect 'own'"):
        mlir.jit.load(path)
    with ir.Context():
        Own.load()
        assert mlir.jit.load(path).f(3) == 3
