"""The Ethos-U targets, through the real Vela. No command stream is run: the TOSA that Vela was given stands in."""

import json
import re
import subprocess

import pytest
import torch
from arm_cases import FOR_ALL_TYPES, export_cases, refusals, steps_off
from arm_tools import installed, stand_in
from torch import nn
from torch.export import Dim

from helpers import export, taper

U55, U85 = "ethos-u55-128", "ethos-u85-256"
INT8 = ("--quantize", "int8")


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 32, 3, padding=1), nn.ReLU(), nn.Conv2d(32, 32, 3, padding=1, groups=32), nn.Sigmoid()]
    layers += [nn.Conv2d(32, 8, 3, 2, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 10)]
    return export(tmp_path_factory.mktemp("network"), nn.Sequential(*layers), [torch.randn(1, 3, 48, 48)])


def figures_of(program):
    (partition,) = program.report["partitions"]
    assert partition["backend"] == "ethos-u"
    return partition["figures"]


def test_vela_takes_all_that_the_partitioner_gives_it(tmp_path):
    model = export_cases(tmp_path, FOR_ALL_TYPES, torch.int8)
    lacking = {"aten.conv3d.default", "aten.upsample_bilinear2d.vec", "aten._upsample_nearest_exact2d.vec"}
    for target, left in ((U55, lacking), (U85, set())):
        program = model.compile("--no-verify", target=target)
        assert set(refusals(program)) == left
        assert all("the Ethos-U55 and U65 have no" in reason for reason in refusals(program).values())
        assert {name: steps for name, steps in steps_off(program, FOR_ALL_TYPES).items() if steps > 1} == {}


@pytest.mark.parametrize(("target", "scheme"), [(U55, "int8"), ("ethos-u65-256", "int8"), (U85, "int16x8")])
def test_the_summary_has_estimates_and_names_the_stand_in(network, target, scheme):
    program = network.compile("--quantize", scheme, target=target)
    assert program.report["fallbacks"] == []
    assert min(figures_of(program).values()) > 0
    assert re.search(r"estimated +\d+ cycles, \S+ ms, \S+ KiB of SRAM, \S+ KiB of flash", program.summary)
    assert "the NPU's commands are not run" in program.report["verified"][0]
    assert "the NPU's commands are not run" in taper("compare", network.path, program.path).stderr


def test_the_blob_is_the_one_that_executorch_packs(network, tmp_path, monkeypatch):
    from executorch.backends.arm import arm_vela

    class RealVela:
        @staticmethod
        def main(arguments):
            subprocess.run([installed("Vela") / "bin/vela", *arguments], check=True, capture_output=True)

    program = network.compile(*INT8, "--no-verify", "--artifacts", tmp_path, target=U55)
    monkeypatch.setattr(arm_vela, "vela", RealVela, raising=False)
    monkeypatch.setattr(arm_vela, "has_vela", True)
    flags = re.search(rb"--accelerator-config=[ -~]*?Shared_Sram", program.path.read_bytes())[0].decode().split()
    stock = arm_vela.vela_compile((tmp_path / "partition_0.tosa").read_bytes(), flags).processed_bytes
    assert stock == (tmp_path / "partition_0.bin").read_bytes()
    assert stock in program.path.read_bytes()


def test_memory_limits_choose_a_schedule_or_say_by_how_much_they_miss(network):
    flags = (*INT8, "--no-verify")
    free = figures_of(network.compile(*flags, target=U55))
    limit = int(free["sram_bytes"]) // 2
    fitted = network.compile(*flags, "--max-sram", limit, "--max-flash", 100_000, target=U55)
    assert figures_of(fitted)["sram_bytes"] <= limit
    assert "to fit, Vela ran with --arena-cache-size" in fitted.summary
    for flag in ("--max-sram", "--max-flash"):
        found = re.search(
            rf"{flag} is 100 bytes.* (\d+), which is (\d+) more", network.refusal(*flags, flag, 100, target=U55)
        )
        assert int(found[1]) - 100 == int(found[2])


def test_settings_reach_vela(network):
    flags = (*INT8, "--no-verify")
    slow = network.compile(
        *flags, "--system-config", "Ethos_U55_Deep_Embedded", "--vela-flags=--optimise=Size", target=U55
    )
    assert figures_of(slow)["milliseconds"] == pytest.approx(figures_of(slow)["cycles"] / 200e3, rel=1e-3)
    assert b"--optimise=Size" in slow.path.read_bytes()
    assert "Nowhere" in network.refusal(*flags, "--memory-mode", "Nowhere", target=U55)
    assert "Taper sets" in network.refusal(*flags, "--vela-flags=--output-format=tflite", target=U55, status=2)
    assert "--max-sram is for ethos-u" in network.refusal("--max-sram", 1000, status=2)


def test_a_stripped_file_is_for_firmware_only(network):
    whole, stripped = (network.compile(*INT8, *flags, target=U55) for flags in ([], ["--strip-debug"]))
    assert b"TOSA-1.0" in stripped.path.read_bytes()
    assert b"taper.tosa" in whole.path.read_bytes()
    assert b"taper.tosa" not in stripped.path.read_bytes()
    assert "this machine has no Ethos-U" in taper("bench", stripped.path, status=1).stderr


def test_a_crash_of_vela_is_narrowed_down_to_its_node(network, tmp_path):
    """The stand-in crashes on a graph with a table, which only the sigmoid has, and is otherwise the real Vela."""
    (tools,) = installed("reference model").glob("lib/*/site-packages/bin")
    has_table = (
        f"{tools}/flatc --json --raw-binary --no-warnings {tools}/tosa.fbs -- graph.tosa && grep -q TABLE graph.json"
    )
    script = f'[ -f graph.tosa ] && {has_table} && kill -SEGV $$\nexec {installed("Vela")}/bin/vela "$@"'
    report = tmp_path / "report.json"
    flags = ("-o", tmp_path / "model.pte", "--target", U55, *INT8, "--report", report)
    taper("compile", network.path, *flags, env=stand_in(tmp_path, "vela", script))
    found = json.loads(report.read_text())
    assert [(each["node"], "Vela crashed" in each["reason"]) for each in found["fallbacks"]] == [("sigmoid", True)]
    assert len(found["partitions"]) == 2
    assert found["verified"]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "is not installed; run `taper setup ethos-u`"),
        ("echo 3.9.0", "is version 3.9.0"),
        ('[ "$1" = --version ] && echo 5.2.0 || sleep 60', "did not finish in 2 s"),
        ('[ "$1" = --version ] && echo 5.2.0 || kill -SEGV $$', "fails on every graph"),
        ("echo 5.2.0", "left a result that Taper cannot use"),
    ],
)
def test_a_bad_vela_ends_the_compile_with_advice(network, tmp_path, script, message):
    env = stand_in(tmp_path, "vela", script) if script else {"TAPER_HOME": str(tmp_path), "PATH": ""}
    flags = ("-o", tmp_path / "model.pte", "--target", U55, *INT8)
    assert message in taper("compile", network.path, *flags, env=env | {"TAPER_TOOL_TIMEOUT": "2"}, status=1).stderr
    assert not (tmp_path / "model.pte").exists()


def test_floats_and_dynamic_sizes_are_refused_with_advice(network, tmp_path):
    assert "add --quantize int8" in network.refusal(target=U55)
    dynamic = export(tmp_path, nn.Linear(4, 4), [torch.randn(2, 4)], dynamic_shapes=[{0: Dim("n", max=8)}])
    for target in (U55, "vgf"):
        assert "export the model without dynamic_shapes" in dynamic.refusal(*INT8, target=target)
