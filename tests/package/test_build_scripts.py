"""The Makefile and scripts/install-packages, on machines unlike this one."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_makefile_keeps_the_name_of_its_folder_whole(tmp_path):
    folder = tmp_path / "Ann's projects (c++)"
    shutil.copytree(ROOT / "benchmarks", folder / "benchmarks")
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    targets = ["test", "demo", "lint", "sanitize", "fuzz", "bench", "check-wheel", "format"]
    commands = subprocess.run(
        ["make", "--dry-run", *targets], cwd=folder, env={"PATH": "/usr/bin"}, capture_output=True
    )
    assert commands.returncode == 0, commands.stderr
    paths = [word for word in shlex.split(commands.stdout.decode()) if str(tmp_path) in word]
    assert f"-DPython_EXECUTABLE={folder}/.venv/bin/python" in paths
    assert [word for word in paths if str(folder) not in word] == []


@pytest.mark.skipif(not shutil.which("dpkg"), reason="needs dpkg")
@pytest.mark.parametrize(
    ("entries", "present"),
    [
        ([], False),
        (["installed native no"], True),
        (["installed all no"], True),
        (["config-files native no"], False),
        (["installed native same", "installed other same"], True),
        (["installed native same", "config-files other same"], True),
        (["config-files native same", "installed other same"], False),
        (["installed other same"], False),
        (["installed other foreign"], True),
    ],
)
def test_install_packages_on_a_multiarch_system(tmp_path, entries, present):
    native = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    architectures = {"native": native, "other": "m68k", "all": "all"}
    (tmp_path / "status").write_text(
        "".join(
            f"Package: thing\nStatus: install ok {status}\nVersion: 1\nMulti-Arch: {multi_arch}\n"
            f"Architecture: {architectures[architecture]}\n\n"
            for status, architecture, multi_arch in map(str.split, entries)
        )
    )
    # Without apt-get, the script only reports.
    for tool in ("bash", "dpkg", "dpkg-query", "grep"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    done = subprocess.run(
        [ROOT / "scripts" / "install-packages", "thing"],
        env={"PATH": tmp_path, "DPKG_ADMINDIR": tmp_path},
        capture_output=True,
        text=True,
    )
    expected = (0, "") if present else (1, "Missing system packages: thing\n")
    assert (done.returncode, done.stdout) == expected
