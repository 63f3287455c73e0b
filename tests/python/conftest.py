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


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if reason := tp.why_absent(request.param):
        pytest.skip(reason)
    if request.param == "cuda" and not library("torch").cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return request.param


@pytest.fixture(autouse=True)
def own_locks(tmp_path, monkeypatch):
    monkeypatch.setenv("TWINPROOF_LOCK_DIR", str(tmp_path / "locks"))


def disproof(*args, **kwargs):
    with pytest.raises(tp.Disproved) as caught:
        tp.prove(*args, **kwargs)
    return caught.value
