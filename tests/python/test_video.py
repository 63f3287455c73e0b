"""`score` and `Scorer` give the bits of `twinproof score`."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from conftest import library, needs

import twinproof as tp

np = library("numpy")
WIDTH, HEIGHT, FRAMES = 98, 66, 5
PSNR = {"models": (), "features": "psnr"}


def program(*arguments):
    subprocess.run([sys.executable, "-m", "twinproof", *map(str, arguments)], check=True, capture_output=True)


@pytest.fixture
def clips(tmp_path):
    paths = tmp_path / "r.y4m", tmp_path / "d.y4m"
    program("fixture", *paths, "--width", WIDTH, "--height", HEIGHT, "--frames", FRAMES)
    return paths


def frames_of(path):
    frames = np.frombuffer(path.read_bytes().split(b"\n", 1)[1], np.uint8).reshape(FRAMES, -1)[:, 6:].copy()
    luma = WIDTH * HEIGHT
    return [[frame[:luma].reshape(HEIGHT, WIDTH), *frame[luma:].reshape(2, HEIGHT // 2, -1)] for frame in frames]


def test_two_files_get_the_programs_scores(clips, tmp_path, monkeypatch):
    data = needs(os.environ.get("TWINPROOF_TEST_DATA"), "set TWINPROOF_TEST_DATA to the folder of clips and models")
    monkeypatch.setenv("TWINPROOF_MODEL_PATH", str(Path(data, "video/models")))
    flags = "--crop", "64:48:2:4", "--feature", "psnr", "--percentiles", 5, "--json", "--precision", "max"
    program("score", "-r", clips[0], "-d", clips[1], *flags, "-o", tmp_path / "log")
    log = json.loads((tmp_path / "log").read_text())
    scores = tp.score(*clips, features=["psnr"], crop="64:48:2:4")
    assert scores.keys() == log["pooled_metrics"].keys() and list(scores.conversions) == log["conversions"]
    assert list(scores["vmaf"].frames) == [frame["metrics"]["vmaf"] for frame in log["frames"]]
    assert scores["vmaf"].percentile(5) == log["pooled_metrics"]["vmaf"]["percentile_5"]


def test_refusals_are_errors_and_warnings_are_warnings(clips):
    clips[1].write_bytes(clips[1].read_bytes()[: -(WIDTH * HEIGHT * 3 // 2 + 6)])
    with pytest.raises(tp.Error, match="shortest"):
        tp.score(*clips, **PSNR)
    with pytest.warns(UserWarning, match="ended before"):
        assert len(tp.score(*clips, shortest=True, **PSNR)["psnr_y"].frames) == FRAMES - 1


def test_an_endless_clip_stops_for_ctrl_c():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background starts with it ignored.
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        tp.score("/dev/zero", "/dev/urandom", raw=(640, 480, "420", 8), **PSNR)


@pytest.mark.parametrize("name", ["torch", "numpy"])
def test_arrays_get_the_scores_of_their_files(clips, device, name):
    torch = library("torch")
    features = {"models": (), "features": ["psnr", "motion", "float_ansnr"]}
    scorer = tp.Scorer(**features)

    def placed(plane):
        wide = torch.from_numpy(np.pad(plane, ((0, 0), (3, 2)))).to(device)
        return wide[:, 3:-2] if name == "torch" else wide.cpu().numpy()[:, 3:-2]

    expected = tp.score(*clips, backend="reference", **features)
    for i, pair in enumerate(zip(*map(frames_of, clips), strict=True)):
        scorer.push(*([placed(plane) for plane in frame] for frame in pair))
        assert scorer.score("psnr_cb", i) == expected["psnr_cb"].frames[i]
        assert i == 0 or scorer.score("integer_motion2", i) is None
    scores = scorer.finish()
    assert scores.metrics == expected.metrics and (device == "cpu" or scores.backend == device)


def test_an_array_that_is_no_plane_is_refused_and_the_scorer_goes_on():
    luma = np.full((20, 30), 500, np.uint16)
    scorer = tp.Scorer(models=(), features="float_psnr", depth=10)
    scorer.push(luma, luma + 4)
    for wrong, words in [
        (luma.astype(np.float32), "uint8, uint16"),
        (luma[None], "rows and columns"),
        (luma[:, ::2], "side by side"),
        (luma[1:], "30x19"),
        (luma * 4, "1023"),
        ([luma, luma], "one plane or three"),
        ([luma, luma[:3], luma[:3]], "chroma planes"),
    ]:
        with pytest.raises(tp.Error, match=words):
            scorer.push(luma, wrong)
    assert scorer.finish()["float_psnr"].frames == pytest.approx([20 * np.log10(1023 / 4)])
    with pytest.raises(tp.Error, match="need a depth"):
        tp.Scorer(**PSNR).push(luma, luma)
    with pytest.raises(tp.Error, match="plane Cb"):
        tp.Scorer(depth=10, **PSNR).push(luma, luma)
