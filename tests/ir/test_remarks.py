"""Optimisation remarks."""

import gc

import pytest
import yaml

from mlir import ir

PASSED, MISSED = ir.RemarkKind.PASSED, ir.RemarkKind.MISSED


def emit(kind=PASSED, name="fused", category="opt", **options):
    return ir.Location.file("f", 1, 2).emit_remark(kind, name, category=category, **options)


def test_a_callback_gets_every_part(context):
    seen = []
    assert not emit()
    context.enable_remarks(all_filter="opt", callback=seen.append)
    assert context.remarks_enabled
    assert emit(sub_category="sub", function_name="fn", message="hi", args=[("k", "v")])
    (remark,) = seen
    assert (remark.kind, remark.remark_name, remark.remark_id) == (PASSED, "fused", 1)
    assert (remark.category_name, remark.full_category_name) == ("opt", "opt:sub")
    assert (remark.function_name, remark.location) == ("fn", ir.Location.file("f", 1, 2))
    assert remark.args == [("RemarkId", "1"), ("Remark", "hi"), ("k", "v")]
    assert str(remark) == remark.message
    assert remark.message.startswith("[Passed] fused | Category:opt:sub | Function=fn")
    context.finalize_remarks()
    assert not (context.remarks_enabled or emit())


@pytest.mark.parametrize(
    ("option", "kind"),
    [
        ("passed_filter", PASSED),
        ("missed_filter", MISSED),
        ("failed_filter", ir.RemarkKind.FAILURE),
        ("analysis_filter", ir.RemarkKind.ANALYSIS),
    ],
)
def test_a_filter_matches_the_whole_category_of_its_kind(context, option, kind):
    context.enable_remarks(**{option: "op."}, print_as_emit_remarks=False)
    assert [each for each in ir.RemarkKind if emit(each)] == [kind]
    assert not emit(kind, category="option")


def test_remarks_are_diagnostics_by_default(context):
    seen = []
    context.attach_diagnostic_handler(lambda d: seen.append((d.severity, d.message)))
    context.enable_remarks(all_filter=".*")
    emit()
    assert seen == [(ir.DiagnosticSeverity.REMARK, "[Passed] fused | Category:opt | RemarkId=1")]


def test_the_final_policy_keeps_the_last_of_each(context):
    seen = []
    context.enable_remarks(all_filter="opt", policy=ir.RemarkPolicy.FINAL, callback=seen.append)
    for kind, name in (MISSED, "a"), (MISSED, "b"), (PASSED, "a"):
        emit(kind, name * 30)
    assert not seen
    context.finalize_remarks()
    assert [(r.kind, r.remark_name) for r in seen] == [(PASSED, "a" * 30), (MISSED, "b" * 30)]


@pytest.mark.parametrize("policy", ir.RemarkPolicy)
@pytest.mark.parametrize("finalize", [True, False])
def test_a_file_gets_them_at_the_end(tmp_path, policy, finalize):
    with ir.Context() as context:
        context.enable_remarks(all_filter="opt", output_file=tmp_path / "r", policy=policy)
        emit(message="a: b\n'é'")
        if finalize:
            context.finalize_remarks()
    del context
    gc.collect()
    remark = yaml.load((tmp_path / "r").read_text("utf-8"), yaml.BaseLoader)
    assert (remark["Name"], remark["Args"][1]) == ("fused", {"Remark": "a: b\n'é'"})


def test_bitstream(context, tmp_path):
    file = tmp_path / "r"
    context.enable_remarks(
        all_filter="opt", output_file=str(file), format=ir.RemarkFormat.BITSTREAM
    )
    emit()
    context.finalize_remarks()
    assert file.read_bytes().startswith(b"RMRK")
    assert b"fused" in file.read_bytes()


def test_refusals(context, tmp_path):
    for options, message in [
        ({"output_file": tmp_path / "r", "callback": print}, "cannot both be given"),
        ({"output_file": tmp_path / "absent" / "r"}, "output_file cannot be written"),
        ({"missed_filter": "("}, "missed_filter is not a regular expression"),
    ]:
        with pytest.raises(ValueError, match=message):
            context.enable_remarks(**options)
        assert not context.remarks_enabled
    context.enable_remarks()
    with pytest.raises(ValueError, match="enabled already"):
        context.enable_remarks()


def test_a_callbacks_exception_reaches_the_caller(context):
    context.enable_remarks(all_filter="opt", callback=lambda _: context.finalize_remarks())
    with pytest.raises(RuntimeError, match="cannot be finalized while their callback runs"):
        emit()
    context.finalize_remarks()
