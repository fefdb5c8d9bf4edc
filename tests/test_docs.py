import re

import pytest

from conftest import ROOT
from quco import Settings


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("python.md", "a source says: Tromsø"),
        ("knowledge-base.md", "Build Cache"),
        ("confidence.md", "None 0.9"),
        ("doubt.md", "I don't know. True"),
        ("jury.md", "Kestrel 2 of 2 votes"),
    ],
)
def test_the_examples_run(page, printed, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(
        "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)), {}
    )
    assert printed in capsys.readouterr().out


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "settings.md").read_text()
    assert set(re.findall(r"^\| `(\w+)` \|", page, re.M)) == set(Settings.model_fields)
