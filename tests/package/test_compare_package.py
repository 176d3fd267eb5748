"""The script that compares the package with upstream's sees each kind of difference."""

import copy
import runpy
from pathlib import Path

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "compare_package.py"))


def test_each_kind_of_difference_is_reported():
    ours = {"scf": SCRIPT["describe_module"]("mlir.dialects.scf")}
    assert list(SCRIPT["differences"](ours, ours)) == []

    theirs = {**copy.deepcopy(ours), "other": {}}
    theirs["scf"]["starred"].append("as_values")
    names = theirs["scf"]["names"]
    names["_secret"] = {"kind": "object"}
    names["for_"] = {"kind": "module"}
    names["ForOp"]["base"] = "OpView"
    names["ForOp"]["members"].append("unroll")
    assert sorted(SCRIPT["differences"](theirs, ours)) == [
        "scf does not export as_values",
        "scf lacks _secret",
        "scf.ForOp derives from ForOp, not OpView",
        "scf.ForOp lacks unroll",
        "scf.for_ is no module",
        "there is no other",
    ]
