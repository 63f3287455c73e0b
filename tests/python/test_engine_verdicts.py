"""Real engines under `bundle verify`: PyTorch with and without planted faults, and cuDNN."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import library

library("torch")
DNN = Path(__file__).parents[1] / "dnn"
sys.path.insert(0, str(DNN))

import engine_cases  # noqa: E402
from planted_faults import FAULTS  # noqa: E402

PYTORCH = [DNN / "planted_faults.py"]
BY_ROUNDING = "[meta]\nversion = 1\n[[validator_overrides]]\nfilters = ['*']\ntensors = ['*']\nvalidator = 'rounding'"


def verify(folder, engine, *flags):
    (folder / "rounding.toml").write_text(BY_ROUNDING)
    command = [sys.executable, "-m", "twinproof", "bundle", "verify", "tree", "--out", "out", "--serve", *flags]
    command += ["--engine-command", shlex.join([sys.executable, *map(str, engine)])]
    subprocess.run(command, cwd=folder, capture_output=True, check=False)
    return {entry["row"]: entry for entry in json.loads((folder / "out/results.json").read_text())["entries"]}


def with_verdict(entries, *verdicts):
    return {row.split(".")[1] for row, entry in entries.items() if entry["verdict"] in verdicts}


def test_every_planted_fault_is_caught_and_the_table_alone_misses_most(tmp_path):
    for name, (case, _) in FAULTS.items():
        case.write(tmp_path / "tree", "Wrong", name)
        case.write(tmp_path / "tree", "Right", "without_" + name)
    entries = verify(tmp_path, PYTORCH, "--device", "none")
    assert with_verdict(entries, "FAIL") == FAULTS.keys()
    assert with_verdict(entries, "PASS") == {"without_" + name for name in FAULTS}
    missed = with_verdict(verify(tmp_path, PYTORCH, "--device", "none", "--table-only", "--filter", "*Wrong*"), "PASS")
    assert "no_epsilon" in missed and len(missed) > len(FAULTS) / 2


def test_a_right_engine_is_within_rounding_in_every_family(tmp_path):
    engine_cases.write_tree(tmp_path / "tree", most=3)
    entries = verify(tmp_path, PYTORCH, "--device", "none", "--test-config", "rounding.toml")
    assert [entry for entry in entries.values() if entry["verdict"] in ("FAIL", "ERROR")] == []
    assert sum(entry["verdict"] == "PASS" for entry in entries.values()) > 60


@pytest.mark.usefixtures("gpu")
def test_cudnn_is_within_rounding_and_reports_its_times(tmp_path):
    pytest.importorskip("cudnn", reason="nvidia-cudnn-frontend is not installed")
    engine_cases.write_tree(tmp_path / "tree", most=1)
    flags = "--test-config", "rounding.toml", "--filter", "*Convolution*:*Matmul*:*RMSNorm*:*Sdpa_*"
    entries = verify(tmp_path, ["-m", "twinproof.cudnn_engine"], *flags).values()
    assert len(entries) > 8 and [entry for entry in entries if entry["verdict"] != "PASS"] == []
    assert all(entry["steps"][-1]["timing"]["twin"]["estimate"]["value"] > 0 for entry in entries)
