from pathlib import Path

import pytest

from quco import QuCoError, Settings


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
    assert "secret-1" not in repr(Settings(api_key="secret-1"))
