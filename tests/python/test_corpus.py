"""The verdict and the causes, on corpora of wrong and right kernels."""

import os
import re
import runpy
import sys
from pathlib import Path

import pytest
from conftest import library, needs

import twinproof as tp

library("torch")
# Each cause, and the cases that must get it. No other case may get one of the first four.
CAUSES = {
    "truncation": r"(?<!fp8)/truncating_store|store_truncates",
    "narrow-inputs": r"tf32_inputs|bf16_inputs|operands_in_tf32",
    "narrow-sums": r"(gemm|sum)/fp16_accumulator|split_k_adds_in_bf16|accumulates_in_working_type",
    "epsilon": r"eps_outside_sqrt|other_eps|eps_as_a_floor|zero_rows_divide_by_zero",
    "dropped-terms": r"last_k_block_dropped|last_term_dropped|dw_drops_last_row|last_element_left_out",
    "overflow": r"no_max_subtraction|exp_overflows|rms_norm/squares_in_fp16|no_linear_branch",
}
RELATED = {
    "truncation": r"trunc|casts",
    "narrow-inputs": r"tf32|16|working_type",
    "narrow-sums": r"accumul|in_b?fp?16|in_working_type",
    "epsilon": r"eps|zero",
}
# No probe makes a second moment as small as this epsilon. On CUDA, the reference's own group norm saves a 16-bit mean.
MISSED = {"cpu": {"adamw/eps_before_bias_correction/float32"}}
MISSED["cuda"] = MISSED["cpu"] | {"group_norm/mean_saved_in_bf16/float16"}


def corpus(name):
    if name != "mutants":
        return Path(__file__).with_name("corpus") / f"{name}.py"
    path = Path(os.environ.get("TWINPROOF_TEST_DATA", "")) / "kernels" / "mutants.py"
    needs(path.exists(), "TWINPROOF_TEST_DATA does not name the test data")
    sys.dont_write_bytecode = True
    return path


@pytest.mark.parametrize("name", ["mutants", "first", "second"])
def test_wrong_kernels_are_caught_for_the_right_reason_and_right_ones_pass(name, device):
    failed, missed = [], []
    for case in runpy.run_path(str(corpus(name)))["cases"]():
        try:
            tp.prove(case.candidate, case.reference, case.make_inputs(0, device), seed=0)
            missed += [] if case.is_right else [case.name]
        except tp.Disproved as error:
            causes, fault = error.proof.causes, case.name.split("/")[1]
            lacks = any(re.search(cases, case.name) and cause not in causes for cause, cases in CAUSES.items())
            is_misnamed = any(cause in RELATED and not re.search(RELATED[cause], fault) for cause in causes)
            failed += [f"{case.name}: {error}"] if case.is_right or lacks or is_misnamed else []
    assert not failed, "\n\n".join(failed)
    assert set(missed) <= MISSED[device]
