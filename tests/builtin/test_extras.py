import pytest

from mlir import ir
from mlir.extras import types as T
from mlir.extras.meta import op_region_builder, region_op

SAME_AS_IN_MLIR = [
    *(f"{prefix}{width}" for prefix in ("i", "si", "ui") for width in (8, 16, 32, 64)),
    *("f16", "f32", "f64", "bf16", "tf32", "index", "none", "f4E2M1FN", "f6E2M3FN", "f6E3M2FN"),
    *("f8E5M2", "f8E4M3", "f8E4M3FN", "f8E4M3B11FNUZ", "f8E3M4", "f8E8M0FNU"),
]


@pytest.fixture(autouse=True)
def unregistered(context):
    context.allow_unregistered_dialects = True


@pytest.mark.parametrize("name", SAME_AS_IN_MLIR)
def test_scalar_types(name):
    assert str(getattr(T, name)()) == name


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (T.bool, "i1"),
        (lambda: T.complex(T.si(3)), "complex<si3>"),
        (lambda: T.opaque("toy", "x"), "!toy.x"),
        (lambda: T.tuple(T.i(3), T.ui(3)), "tuple<i3, ui3>"),
        (lambda: T.function(inputs=[T.i8()], results=[]), "(i8) -> ()"),
        (lambda: T.vector(2, 3, T.i8(), scalable_dims=[1]), "vector<2x[3]xi8>"),
        (lambda: T.vector(2, element_type=T.i8(), scalable=[True]), "vector<[2]xi8>"),
        (lambda: T.tensor(T.i8()), "tensor<*xi8>"),
        (lambda: T.tensor(2, T.i8(), encoding="a"), 'tensor<2xi8, "a">'),
        (lambda: T.memref(element_type=T.i8(), memory_space=1), "memref<*xi8, 1>"),
        (lambda: T.memref(2, T.i8(), memory_space='"a"'), 'memref<2xi8, "a">'),
        (
            lambda: T.memref(2, T.i8(), layout=ir.StridedLayoutAttr.get(0, [3])),
            "memref<2xi8, strided<[3]>>",
        ),
    ],
)
def test_composite_types(make, text):
    assert str(make()) == text


@pytest.mark.parametrize(
    "make",
    [
        lambda: T.tensor(2, 3),
        lambda: T.tensor(T.i8(), 3),
        lambda: T.tensor(2, T.i8(), element_type=T.i8()),
        lambda: T.tensor(T.i8(), encoding="a"),
        lambda: T.memref(T.i8(), layout=ir.StridedLayoutAttr.get(0, [])),
    ],
)
def test_bad_shaped_types(make):
    with pytest.raises(ValueError, match=r"^(tensor|memref): "):
        make()


def make_scope(*results):
    return ir.Operation.create("toy.scope", results=list(results), regions=1)


def make_yield(values):
    ir.Operation.create("toy.yield", operands=values)


scope = region_op(make_scope, make_yield)


def test_region_op_takes_block_arguments_from_annotations():
    module = ir.Module.create()
    with ir.InsertionPoint(module.body):

        @scope(T.i8())
        def result(a: T.i8(), b: T.f32()):
            return b, a

    entry = result.owner.regions[0].blocks[0]
    assert (result.type, entry.arguments.types) == (T.i8(), [T.i8(), T.f32()])
    assert list(entry.operations[0].operands) == list(entry.arguments)[::-1]


def test_region_op_without_arguments_or_results():
    @scope
    def op():
        pass

    assert [inner.name for inner in op.regions[0].blocks[0]] == ["toy.yield"]


def test_the_terminator_goes_in_the_last_block():
    op = make_scope()
    op.regions[0].blocks.append(T.i8())

    @op_region_builder(op, op.regions[0], make_yield)
    def filled(a):
        op.regions[0].blocks.append()
        return a

    assert [len(block.operations) for block in filled.regions[0].blocks] == [0, 1]


def test_a_failing_body_leaves_no_op():
    module = ir.Module.create()
    with ir.InsertionPoint(module.body):
        with pytest.raises(ValueError, match="parameter 'a'"):
            scope(lambda a: None)
        with pytest.raises(ZeroDivisionError):
            scope(lambda: 1 / 0)
    assert len(module.body.operations) == 0
