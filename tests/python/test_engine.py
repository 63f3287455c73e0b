"""A function as an engine of `bundle verify`."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

from conftest import library

library("torch")

ENGINE = """
from twinproof.engine import serve

def engine(graph, inputs):
    [node] = graph["nodes"]
    a, b = (inputs[node["inputs"][port + "_tensor_uid"]] for port in "ab")
    c = a.float() @ b.float()
    if graph["name"] == "refused":
        raise NotImplementedError("not today")
    c = {"right": c.bfloat16(), "wrong": -c.bfloat16(), "wide": c}[graph["name"]]
    return {node["outputs"]["c_tensor_uid"]: c}

serve(engine)
"""


def test_each_kind_of_answer_gets_its_verdict(tmp_path):
    layouts = [([3, 4], [1, 3]), ([4, 5], [5, 1]), ([3, 5], [1, 4])]
    tensors = [{"uid": i, "dims": d, "strides": s, "data_type": "bfloat16"} for i, (d, s) in enumerate(layouts)]
    node = {
        "type": "MatmulAttributes",
        "inputs": {"a_tensor_uid": 0, "b_tensor_uid": 1},
        "outputs": {"c_tensor_uid": 2},
    }
    expected = {"raises": "ERROR", "refused": "SKIP", "right": "PASS", "wide": "ERROR", "wrong": "FAIL"}
    for name in expected:
        (folder := tmp_path / "tree/quick" / name).mkdir(parents=True)
        (folder / f"{name}.json").write_text(json.dumps({"name": name, "tensors": tensors, "nodes": [node]}))
    (tmp_path / "mine.py").write_text(ENGINE)
    command = [sys.executable, "-m", "twinproof", "bundle", "verify", "tree", "--out", "out", "--device", "none"]
    command += ["--serve", "--engine-command", shlex.join([sys.executable, "mine.py"])]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    entries = json.loads(Path(tmp_path, "out/results.json").read_text())["entries"]
    assert {entry["row"].split(".")[1]: entry["verdict"] for entry in entries} == expected
    assert "KeyError" in ran.stdout and "not today" in ran.stdout and "returned torch.float32" in ran.stdout
