from pathlib import Path

import pytest

from fakes import Script
from quco import QuCo, QuCoError, Settings


def test_arguments_win_over_the_environment_and_that_over_the_file(monkeypatch):
    toml = 'window = 1\r\nTop-K = 1\r\nmax_repairs = 1\r\ncorpus = "a"\r\n'
    Path("quco.toml").write_bytes(toml.encode("utf-8-sig"))
    assert Settings.load().corpus == ("a",)
    monkeypatch.setenv("QUCO_WINDOW", "2")
    monkeypatch.setenv("QUCO_MAX_REPAIRS", "2")
    monkeypatch.setenv("QUCO_CORPUS", "b, c")
    settings = Settings.load(max_repairs=0, window=None)
    assert (settings.top_k, settings.window, settings.max_repairs) == (1, 2, 0)
    assert settings.corpus == ("b", "c")


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("windw = 3", "'windw' in quco.toml: no such setting; did you mean 'window'"),
        ("window = 0", "'window' in quco.toml: .* greater than or equal to 1"),
        ("window = ", "quco.toml: not valid TOML"),
    ],
)
def test_a_bad_setting_is_named_with_its_origin(toml, cause):
    Path("quco.toml").write_text(toml)
    with pytest.raises(QuCoError, match=cause):
        Settings.load()


def test_the_key_is_not_shown():
    assert "api_key=SecretStr('**********')" in repr(Settings(api_key="secret-1"))


def test_stating_the_defaults_changes_no_prompt(wiki_of):
    sections = "".join(
        f"## Berth {n}\nBerth {n} of the pier takes yachts.\n\n" for n in range(1200)
    )
    wiki, prompts = wiki_of({"Pier": sections}), []
    for stated in ({}, Settings(retriever="graph").model_dump(exclude={"kb", "model"})):
        model = Script("Yachts.")
        QuCo(model, kb=wiki, **stated | {"retriever": "graph"}).answer("What does the Pier take?")
        prompts.append(model.requests[0].messages)
    assert prompts[0] == prompts[1]
    assert prompts[0][0]["content"].count("takes yachts") > 3
