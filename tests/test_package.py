import os
import shutil
import subprocess
import sys
import venv

import pytest

from conftest import ROOT, WIKI
from test_loop import INVENTED, QUESTION, TRUE_END, TRUE_START


def output_of(*command):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def packages_loaded_by(code):
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    return {
        name.partition(".")[0]
        for name in output_of(sys.executable, "-c", f"{listing}; {code}").split()
    }


def test_help_loads_nothing_heavy():
    loaded = packages_loaded_by("from quco.cli import main; main(['--help'])")
    assert "argparse" in loaded
    assert not loaded & {"numpy", "pydantic", "requests", "rich", "torch"}


def test_kb_adapter_stands_without_quco():
    loaded = packages_loaded_by(f"import kb_adapter; kb_adapter.open_kb({str(WIKI)!r})")
    assert "pyromark" in loaded
    assert "quco" not in loaded


@pytest.mark.slow
def test_the_installed_core_repairs_an_answer_without_torch(tmp_path, serve, monkeypatch):
    venv.create(tmp_path / "env", with_pip=True)
    programs = tmp_path / "env" / "bin"
    output_of(programs / "pip", "install", "--no-compile", f"{ROOT}[bench]")
    assert "torch" not in output_of(programs / "pip", "list")

    monkeypatch.delenv("QUCO_DETECTOR_DIR")  # so that this install prepares it, too
    url = serve(TRUE_START + INVENTED, TRUE_END).url
    answer = output_of(programs / "quco", "ask", QUESTION, "--kb", WIKI, "--base-url", url)
    assert answer.strip() == TRUE_START + TRUE_END
    assert "score" in output_of(programs / "quco-bench", "--help")


@pytest.mark.slow
@pytest.mark.parametrize(("compiler", "way"), [("cc", "C"), ("none", "NumPy")])
def test_the_package_installs_and_counts_with_or_without_a_compiler(monkeypatch, compiler, way):
    if compiler == "cc" and not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    monkeypatch.setenv("CC", compiler)
    output_of(sys.executable, "-m", "pip", "install", "--no-deps", "--target", ".", ROOT)
    command = sys.executable, "-m", "quco", "index"  # the package in this folder comes first
    sample = ROOT / "tests" / "formats" / "index-1"
    assert output_of(*command, "count", sample, "7443") == "1\n"
    assert output_of(*command, "verify", sample).endswith(f"counts in {way}.\n")
