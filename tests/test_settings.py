import pytest
from helpers import write

import openbook
from openbook.configuration import load_settings


def test_one_precedence(tmp_path, monkeypatch):
    assert load_settings().window == 0
    write(tmp_path, {".settings.toml": "window = 1\nstrict = true"})
    assert load_settings().window == 1
    write(tmp_path, {"openbook.toml": "\ufeffwindow = 2\r\n", "sub/a": ""})
    monkeypatch.chdir("sub")
    assert load_settings().window == 2
    monkeypatch.setenv("OPENBOOK_WINDOW", "3")
    assert load_settings(window=None).window == 3
    assert (load_settings(window=4).window, load_settings().strict) == (4, True)


@pytest.mark.parametrize(
    ("text", "said"),
    [("strikt = true", "Did you mean strict"), ('window = "big"', "whole number"), ("window =", "TOML")],
)
def test_a_mistake_in_a_file_is_named(run, tmp_path, text, said):
    write(tmp_path, {"openbook.toml": text})
    result = run("status")
    assert result.exit_code == 2 and said in result.stderr and "openbook.toml" in result.stderr


def test_a_misspelt_variable_is_an_error_but_a_foreign_one_is_not(monkeypatch):
    monkeypatch.setenv("OPENBOOK_SERVICE_HOST", "10.0.0.1")
    monkeypatch.setenv("OPENBOOK_PORT", "tcp://10.0.0.1:80")
    load_settings()
    monkeypatch.setenv("OPENBOOK_LMM", "ollama:x")
    with pytest.raises(openbook.UsageError, match="Did you mean OPENBOOK_LLM"):
        load_settings()


@pytest.mark.parametrize("name", ["llm", "reranker", "verifier", "index", "replica"])
def test_a_cloned_folder_cannot_name_a_server(tmp_path, name):
    write(tmp_path, {"openbook.toml": f'{name} = "http://127.0.0.1:1/v1#x"'})
    with pytest.raises(openbook.UsageError, match="only you may choose"):
        openbook.open("index")
