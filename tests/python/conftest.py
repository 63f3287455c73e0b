import importlib
import importlib.util
import os
import sys
from pathlib import Path

import pytest

import twinproof as tp

sys.path.insert(0, str(Path(__file__).with_name("corpus")))
pytest_plugins = ["pytester"]


def needs(what, reason):
    """What users may lack makes a skip, and a failure in CI."""
    if not what:
        if os.environ.get("TWINPROOF_REQUIRE_ALL"):
            pytest.fail(reason)
        pytest.skip(reason, allow_module_level=True)
    return what


def library(name):
    needs(importlib.util.find_spec(name), f"{name} is not installed")
    return importlib.import_module(name)


def present(device):
    if reason := tp.why_absent(device):
        pytest.skip(reason)
    if device == "cuda" and not library("torch").cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return device


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return present(request.param)


@pytest.fixture
def gpu():
    return present("cuda")


@pytest.fixture(autouse=True)
def own_locks(tmp_path, monkeypatch):
    monkeypatch.setenv("TWINPROOF_LOCK_DIR", str(tmp_path / "locks"))


def disproof(*args, **kwargs):
    with pytest.raises(tp.Disproved) as caught:
        tp.prove(*args, **kwargs)
    return caught.value
