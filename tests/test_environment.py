"""What `make` does about the wrong Python, and about a .venv that has gone stale."""

import importlib.util
import sys
from pathlib import Path

import pytest


@pytest.fixture
def environment(tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location(
        "environment", Path(__file__).parents[1] / "tools/environment.py"
    )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    (tmp_path / "pyproject.toml").touch()
    vars(module).update(
        ROOT=tmp_path, VENV=tmp_path / ".venv", PYTHON=tmp_path / ".venv/bin/python"
    )
    return module


def test_an_old_python_is_named_and_leaves_nothing_behind(environment):
    environment.LEAST = (3, 99)
    with pytest.raises(SystemExit, match=r"needs Python 3\.99 or later.*PYTHON="):
        environment.install("book")
    assert not environment.VENV.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="the Makefile is for Unix")
def test_a_stale_environment_is_rebuilt_and_a_sound_one_is_kept(environment, monkeypatch):
    installs, call = [], environment.subprocess.call

    def without_the_network(command, **options):
        return installs.append(command[-1]) if "install" in command else call(command, **options)

    monkeypatch.setattr(environment.subprocess, "call", without_the_network)
    environment.PYTHON.parent.mkdir(parents=True)
    environment.PYTHON.symlink_to("a-python-that-has-gone")
    for extra in "book", "book", "dev":
        environment.install(extra)
    assert environment.is_sound()
    assert installs == [".[book]", ".[dev]"]
