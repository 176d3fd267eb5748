"""Reads damaged bytecode in little memory, and prints each change that crashes MLIR.

With no arguments it makes every change of one byte to every sample, which takes some minutes.
"""

import argparse
import faulthandler
import io
import itertools
import random
import resource
import time
from pathlib import Path

from mlir import ir

SAMPLES = sorted(Path(__file__).with_name("samples").glob("*.mlir"))
# How the crash guard words what it has caught.
CRASHES = ("too malformed", "MLIR crashed")


def loose_context():
    context = ir.Context()
    context.allow_unregistered_dialects = True
    return context


def write(module, version=None):
    stream = io.BytesIO()
    module.operation.write_bytecode(stream, version)
    return stream.getvalue()


def sample_bytecode(path, version=None):
    """Setting each operand again leaves its uses in an order that has to be stored."""
    module = ir.Module.parse(path.read_text(), loose_context())

    def shuffle_uses(op):
        for index, value in reversed(list(enumerate(op.operands))):
            spare = ir.Operation.create("toy.spare", [value.type], loc=op.location, ip=False)
            op.operands[index] = spare.result
            op.operands[index] = value
        return ir.WalkResult.ADVANCE

    module.operation.walk(shuffle_uses)
    return write(module, version)


def every_change(data):
    for position, byte in itertools.product(range(len(data)), range(256)):
        if byte != data[position]:
            yield position, bytes([byte])


def some_changes(data, count):
    """Also cuts, and numbers that are huge in each length of their encoding."""
    generator = random.Random(0)
    for _ in range(count):
        size = generator.randrange(2, 9)
        huge = (2 ** (8 * size) - 2 ** (size - 1)).to_bytes(size, "little")
        choices = [b"", huge, b"\0" + b"\xff" * 8, *(generator.randbytes(n) for n in (1, 1, 1, 3))]
        yield generator.randrange(len(data)), generator.choice(choices)


def outcome(data, context):
    try:
        module = ir.Module.parse(data, context)
        module.operation.get_asm(enable_debug_info=True)
    except ir.MLIRError as error:
        text = " ".join([error.message, *(each.message for each in error.error_diagnostics)])
        return text if any(crash in text for crash in CRASHES) else "refused"
    except (RuntimeError, MemoryError) as error:
        return repr(error)
    return "read"


def sweep(data, changes):
    counts, slowest = {"read": 0, "refused": 0}, 0.0
    for index, (position, new) in enumerate(changes):
        # A context keeps the first body that it has seen for each named struct.
        if index % 255 == 0:
            context = loose_context()
            faulthandler.dump_traceback_later(60, exit=True)
        damaged = data[:position] + (new and new + data[position + len(new) :])
        start = time.process_time()
        result = outcome(damaged, context)
        slowest = max(slowest, time.process_time() - start)
        if result in counts:
            counts[result] += 1
        else:
            print(f"CRASH with {new.hex()} at {position}: {result}", flush=True)
    return f"{counts['read']} read, {counts['refused']} refused, slowest {slowest:.3f} s"


def limit_memory(megabytes):
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + megabytes * 2**20, resource.RLIM_INFINITY))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", nargs="*", type=Path, default=SAMPLES)
    parser.add_argument("--changes", type=int, help="make so many seeded changes to each file")
    parser.add_argument("--versions", type=int, nargs="+", default=[6])
    arguments = parser.parse_args()
    limit_memory(1024)
    for path, version in itertools.product(arguments.samples, arguments.versions):
        data = sample_bytecode(path, version)
        changes = some_changes(data, arguments.changes) if arguments.changes else every_change(data)
        print(f"{path.name}, version {version}, {len(data)} bytes: {sweep(data, changes)}")


if __name__ == "__main__":
    main()
