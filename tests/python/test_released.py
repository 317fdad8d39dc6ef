"""The files that earlier releases wrote still run, and those of a later one are refused by name."""

import hashlib
import json
import re
import struct
import subprocess

import pytest

from helpers import PROGRAM, ROOT, load_tensors, run, taper

RELEASES = sorted(path.parent for path in (ROOT / "tests/released").glob("*/manifest.json"))
FIRST = ROOT / "tests/released/0.1.0"
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def manifest_of(release):
    return json.loads((release / "manifest.json").read_text())


def assert_runs(release, file, flags, error):
    pairs = zip(run(file, load_tensors(release, "input"), *flags), load_tensors(release), strict=True)
    for found, wanted in pairs:
        assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
        assert (found - wanted).norm() <= error * wanted.norm()


@pytest.mark.quick
@each_release
def test_no_stored_file_has_changed(release):
    files = [path for path in release.iterdir() if path.name != "manifest.json"]
    assert {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files} == manifest_of(release)[
        "sha256"
    ]


@pytest.mark.parametrize(
    ("release", "name"),
    [pytest.param(each, name, id=f"{each.name}-{name}") for each in RELEASES for name in manifest_of(each)["programs"]],
)
def test_a_stored_program_gives_pytorchs_outputs(release, name):
    assert "forward" in taper("show", release / name).stdout
    assert_runs(release, release / name, **manifest_of(release)["programs"][name])


@pytest.mark.quick
@each_release
def test_a_stored_configuration_still_means_the_same(release, tmp_path):
    program, report = tmp_path / "model.pte", tmp_path / "report.json"
    taper("compile", release / "model.pt2", "-o", program, "--config", release / "config.json", "--report", report)
    found = json.loads(report.read_text())
    assert found["quantization"]
    assert "aten.sigmoid.default" in {fallback["op"] for fallback in found["fallbacks"]}
    assert_runs(release, program, **manifest_of(release)["programs"]["cpu-int8.pte"])


@pytest.mark.quick
@each_release
def test_a_stored_trace_and_stored_debug_data_are_still_read(release, tmp_path):
    program, dump = release / "cpu.pte", ("--etdump", release / "cpu.etdp")
    assert "depthwise" in taper("profile", program, *dump).stdout
    values = ("--debug-buffer", release / "cpu.bin", "--input", release / "input_0.npy")
    taper("compare", release / "model.pt2", program, *dump, *values, "--json", tmp_path / "rows.json")
    rows = json.loads((tmp_path / "rows.json").read_text())["rows"]
    assert {"max_pool2d", "softmax"} <= {row["node"] for row in rows}
    assert max(row["max_abs"] for row in rows) < 1e-5


def newer(contents, identifier):
    """Raises that blob's version to 1000, and lays the rest of it out in a way that no reader knows."""
    contents = bytearray(contents)
    place = contents.index(identifier)
    if identifier == b"TPCM":
        struct.pack_into("<4i", contents, place + 4, 1000, -1, -1, -1)
        return contents
    root = place - 4 + struct.unpack_from("<I", contents, place - 4)[0]
    fields = root - struct.unpack_from("<i", contents, root)[0]
    (length,) = struct.unpack_from("<H", contents, fields)
    version, *others = struct.unpack_from(f"<{length // 2 - 2}H", contents, fields + 4)
    struct.pack_into("<I", contents, root + version, 1000)
    struct.pack_into("<I", contents, root + max(others), 0x7FFFFFF0)
    return contents


VERSIONED = {
    "TPSG": ("portable.pte", "the signature"),
    "TPDB": ("portable.pte", "the debug data"),
    "TCPU": ("cpu.pte", "the CPU engine's blob"),
    "TPCM": ("cortex-m.pte", "the Cortex-M blob"),
    "TNH1": ("neutron.pte", "the Neutron host blob"),
    "TQNN": ("qnn.pte", "the Qualcomm blob"),
    "TTRT": ("tensorrt.pte", "the TensorRT blob"),
}


@pytest.mark.quick
@pytest.mark.parametrize("identifier", VERSIONED)
def test_a_newer_version_is_refused_by_name(tmp_path, identifier):
    name, what = VERSIONED[identifier]
    (tmp_path / name).write_bytes(newer((FIRST / name).read_bytes(), identifier.encode()))
    flags = manifest_of(FIRST)["programs"][name]["flags"]
    message = taper("compare", FIRST / "model.pt2", tmp_path / name, *flags, status=1).stderr
    newest = re.search(rf"{what} has format version 1000, but this build reads up to version (\d+)", message)
    assert newest, message
    assert re.search(rf"\| `{identifier}` \| {newest[1]} \|", (ROOT / "docs/formats.md").read_text())


@pytest.mark.quick
def test_a_newer_message_to_the_runner_is_refused_by_name(tmp_path):
    (tmp_path / "request").write_bytes(struct.pack("<4sI56x", b"TRIP", 1000))
    command = [PROGRAM.with_name("taper-runner"), "run", tmp_path / "request", tmp_path / "reply"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    newest = re.search(r"the message has format version 1000, and this build reads version (\d+)", done.stderr)
    assert (done.returncode, bool(newest)) == (1, True), done.stderr
    assert f"| `TRIP` | {newest[1]} |" in (ROOT / "docs/formats.md").read_text()
