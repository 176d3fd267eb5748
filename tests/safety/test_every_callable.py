"""Calls every public native callable with wrong, out-of-range, stale and foreign arguments."""

import subprocess
import sys
from pathlib import Path

import pytest

SHARDS = 4


@pytest.mark.parametrize("shard", range(SHARDS))
def test_no_call_crashes(shard, tmp_path):
    script = Path(__file__).with_name("call_everything.py")
    done = subprocess.run(
        [sys.executable, "-X", "faulthandler", script, str(shard), str(SHARDS)],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        errors="replace",
    )
    last_call = (tmp_path / "last_call").read_text().splitlines()[0]
    assert done.returncode == 0, f"{last_call}\n{done.stderr[-3000:]}"
    callables, calls, accepted = map(int, (tmp_path / "counts").read_text().split())
    # Enough calls must get past the argument conversion for the test to mean something.
    assert callables > 200
    assert accepted > calls / 20
