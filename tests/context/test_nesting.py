import io
import threading

import pytest

from mlir import ir
from mlir.passmanager import PassManager

pytestmark = pytest.mark.usefixtures("loose_context")

LIMIT = 512


def nest(block, levels):
    for _ in range(levels):
        op = ir.Operation.create("t.nest", regions=1, ip=ir.InsertionPoint(block))
        block = op.regions[0].blocks.append()
    ir.Operation.create("t.leaf", ip=ir.InsertionPoint(block))
    return block


def test_everything_works_at_the_limit_even_in_a_thread(context):
    module, counts = ir.Module.create(), []
    nest(module.body, LIMIT - 1)

    def exercise():
        file, seen = io.BytesIO(), []
        PassManager.parse("builtin.module(cse)", context).run(module.operation.clone())
        module.operation.write_bytecode(file)
        for source in (str(module), file.getvalue()):
            copy = ir.Module.parse(source, context)
            copy.operation.walk(lambda op: seen.append(op) or ir.WalkResult.ADVANCE)
        counts.append(len(seen))

    thread = threading.Thread(target=exercise)
    thread.start()
    thread.join()
    assert counts == [2 * (LIMIT + 1)]


def test_building_past_the_limit_is_refused():
    module, other = ir.Module.create(), ir.Module.create()
    deepest = nest(module.body, LIMIT - 1)
    nest(other.body, 2)
    holder = other.body.operations[0]
    edits = [
        lambda: nest(deepest, 1),
        lambda: deepest.append(holder),
        lambda: holder.clone(ir.InsertionPoint(deepest)),
        lambda: holder.regions[0].blocks[0].append_to(deepest.region),
        lambda: other.body.append(module.operation),
    ]
    for edit in edits:
        with pytest.raises(ValueError, match=f"the limit is {LIMIT}"):
            edit()
    assert len(deepest.operations) == 1


@pytest.mark.parametrize("depth", [LIMIT + 1, 1000, 100_000])
@pytest.mark.parametrize(
    ("parse", "opening", "middle", "closing"),
    [
        (ir.Module.parse, "module {", "", "}"),
        (ir.Module.parse, '"t.op"() ({', "", "}) : () -> ()"),
        (lambda text: ir.Module.parse(f"module attributes {{t.a = {text}}} {{}}"), "[", "", "]"),
        (lambda text: ir.Module.parse(f"func.func private @f({text})"), "tuple<", "", ">"),
        (ir.Attribute.parse, "[", "", "]"),
        (ir.Attribute.parse, "{a = ", "1", "}"),
        (ir.Type.parse, "tuple<", "", ">"),
        (ir.Type.parse, "(", "i1", ") -> i1"),
    ],
)
def test_parsing_past_the_limit_is_refused(parse, opening, middle, closing, depth):
    with pytest.raises((ir.MLIRError, ValueError), match=f"more than {LIMIT} levels deep"):
        parse(opening * depth + middle + closing * depth)


@pytest.mark.parametrize(
    ("first", "link", "use"),
    [
        ("#a0 = 1", "#a{1} = [#a{0}]", "module attributes {{t.a = #a{0}}} {{}}"),
        ("!a0 = i1", "!a{1} = tuple<!a{0}>", '"t.op"() : () -> !a{0}'),
        ("#a0 = loc(unknown)", '#a{1} = loc("x"(#a{0}))', "module {{}} loc(#a{0})"),
    ],
)
def test_chains_of_aliases_have_the_limit_too(first, link, use):
    def source(length):
        return "\n".join(
            [first, *(link.format(i, i + 1) for i in range(length)), use.format(length)]
        )

    assert ir.Module.parse(source(500)).operation.verify()
    with pytest.raises(ir.MLIRError, match=f"more than {LIMIT} levels deep"):
        ir.Module.parse(source(50_000))


def test_brackets_in_strings_comments_and_constraints_do_not_count():
    constraints = ", ".join(["d0 <= 1"] * 5000)
    module = ir.Module.parse(f"""
        // {"(" * 5000}
        "t.op"() {{a = "\\"{"[" * 5000}", b = affine_set<(d0) : ({constraints})>}} : () -> ()""")
    assert len(module.body.operations[0].attributes) == 2


def test_recursion_that_has_no_brackets_raises():
    with pytest.raises(ir.MLIRError, match="nests more than"):
        ir.Attribute.parse("affine_map<(d0) -> (" + "-" * 1_000_000 + "d0)>")


def test_locations_have_the_limit_too():
    location = ir.Location.unknown()
    with pytest.raises(ValueError, match=f"location nests more than {LIMIT}"):
        for _ in range(LIMIT):
            location = ir.Location.name("x", location)
    assert str(location).count("x") >= 500
