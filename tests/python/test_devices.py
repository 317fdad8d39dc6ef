"""Commands on a device, through a real adbd and a real sshd, and the options that go with them."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from devices import ADBD_PORTS, Lab
from helpers import PROGRAM, assert_matches, export, input_flags, load_tensors, run, taper

# Each character here means something to a shell or to a search path.
AWKWARD = "a b'c\"d; touch pwned; $(touch pwned) `touch pwned` *:\\é"


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(3, 8, 3), nn.Conv2d(8, 4, 1)
        self.register_buffer("total", torch.zeros(4))

    def forward(self, x):
        y = self.second(self.first(x).relu()).mean((0, 2, 3))
        self.total.add_(y)
        return y, self.total * 2


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    torch.manual_seed(0)
    return export(tmp_path_factory.mktemp("net"), Net(), [torch.randn(1, 3, 8, 8)])


@dataclass
class Device:
    lab: Lab
    kind: str
    parent: Path

    @property
    def folder(self):
        return self.parent / "taper-device"

    def taper(self, *words, **options):
        return self.lab.taper(*words, *self.lab.flags[self.kind], "--device-dir", self.parent, **options)

    def failure(self, model, *flags, **options):
        """The message of a run that must fail, and must write no output."""
        out = self.lab.folder / "never"
        message = self.taper("run", model.path, "--output-dir", out, *flags, status=1, **options).stderr
        assert not out.exists()
        return message


@pytest.fixture(params=["adb", "ssh"])
def device(request, lab, tmp_path):
    return Device(lab, request.param, tmp_path / "device")


@pytest.fixture
def phone(lab, tmp_path):
    """For what does not depend on the link."""
    return Device(lab, "adb", tmp_path / "device")


def pushed(done):
    return " ".join(line for line in done.stderr.splitlines() if "note: pushed" in line)


def test_a_run_pushes_only_what_changed(device, model, tmp_path):
    first = device.taper("run", model.path, "--output-dir", tmp_path, "--repeat", 2)
    assert_matches(load_tensors(tmp_path), model.eager(repeat=2))
    assert "taper-runner" in pushed(first) and "model.pte" in pushed(first)
    copies = [device.folder / "bin/taper-runner", device.folder / "programs/model.pte"]
    inodes = [copy.stat().st_ino for copy in copies]

    x = torch.randn(1, 3, 8, 8)
    assert not pushed(device.taper("run", model.path, *input_flags(tmp_path, [x]), "--output-dir", tmp_path))
    assert_matches(load_tensors(tmp_path), model.eager([x]))
    assert [copy.stat().st_ino for copy in copies] == inodes

    other = pushed(device.taper("run", model.path, "--target", "xnnpack"))
    assert "model.pte" in other and "taper-runner" not in other
    assert sorted(os.listdir(device.folder)) == ["bin", "programs"]


def test_names_stay_text_and_nothing_else_is_removed(device, model, tmp_path):
    device.parent = tmp_path / AWKWARD
    old = [device.parent / "trip-mine", device.folder / "mine", device.folder / "trip-abandoned"]
    for folder in old:
        folder.mkdir(parents=True)
        os.utime(folder, (0, 0))
    archive = shutil.copy(model.path, tmp_path / f"-{AWKWARD}.pt2")
    device.taper("run", archive, "--output-dir", tmp_path / "out")
    assert_matches(load_tensors(tmp_path / "out"), model.eager())
    assert os.listdir(device.folder / "programs") == [f"-{AWKWARD}.pte"]
    assert [folder.exists() for folder in old] == [True, True, False]
    assert not [*tmp_path.rglob("pwned"), *device.lab.folder.rglob("pwned"), *Path("/").glob("pwned")]


def test_the_default_folder_and_a_port_in_the_name(lab, model):
    lab.taper("run", model.path, "--device", "ssh:taper@127.0.0.1:7022", *lab.flags["ssh"][2:])
    assert (lab.home / ".cache/taper-device/programs/model.pte").exists()


def test_several_samples_go_in_one_trip(phone, model, tmp_path):
    samples = [torch.randn(1, 3, 8, 8) for _ in range(3)]
    (tmp_path / "samples").mkdir()
    for index, sample in enumerate(samples):
        np.save(tmp_path / f"samples/{index}.npy", sample.numpy())
    starts = tmp_path / "starts"
    launcher = phone.lab.script("count_starts", f'echo "$2" >> \'{starts}\'; exec "$@"')
    words = ["run", model.path, "--samples", tmp_path / "samples", "--output-dir"]
    phone.taper(*words, tmp_path / "there", "--device-launcher", launcher)
    taper(*words, tmp_path / "here")
    assert starts.read_text().split().count("run") == 1
    total = torch.zeros(4)
    for index, sample in enumerate(samples):
        y = model.eager([sample])[0]
        total += y
        for place in ("here", "there"):
            assert_matches(load_tensors(tmp_path / place / f"sample_{index}"), [y, total * 2])


def test_bench_times_on_the_device(phone, model):
    one_core = f"taskset,-c,{min(os.sched_getaffinity(0))}"
    figures = json.loads(
        phone.taper("bench", model.path, "--json", "--repeat", 7, "--device-launcher", one_core).stdout
    )
    assert 0 < figures["min_ms"] <= figures["median_ms"] <= figures["p90_ms"]
    assert (figures["calls"], figures["threads"]) == (7, 1) and figures["peak_rss_bytes"] > 1e6


@pytest.mark.parametrize("is_remote", [False, True])
def test_the_profile_level_sets_the_detail(phone, model, is_remote):
    command = phone.taper if is_remote else taper

    def profile(*flags):
        return json.loads(command("profile", model.path, "--json", "--repeat", 3, *flags).stdout)

    assert {"first", "second"} <= {row["module"] for row in profile()["rows"]}
    basic = profile("--profile-level", "basic")["rows"]
    assert basic and not any(row["module"] == "first" for row in basic)
    off = profile("--profile-level", 0)
    assert off["rows"] == [] and off["total_ms"] > 0
    assert "conv2d" in command("run", model.path, "--profile-level", "detailed").stdout


def test_values_inside_delegates_come_back_on_request(phone, model, tmp_path):
    def compared(command, *flags):
        command("compare", model.path, "--json", tmp_path / "rows.json", *flags)
        return {row["node"] for row in json.loads((tmp_path / "rows.json").read_text())["rows"]}

    edges, inside = compared(phone.taper), compared(phone.taper, "--dump-intermediate-outputs")
    assert edges and {"conv2d", "relu"} <= inside - edges
    assert inside == compared(taper)


def test_compare_finds_a_fault_on_the_device(phone, model, tmp_path):
    other = Net()
    other.load_state_dict(model.module.state_dict())
    other.second.weight.data[0] += 1
    wrong = export(tmp_path, other, model.inputs).compile().path
    flags = ["--dump-intermediate-outputs", "--json", tmp_path / "rows.json", "--html", tmp_path / "page.html"]
    phone.taper("compare", model.path, wrong, *flags, status=3)
    assert json.loads((tmp_path / "rows.json").read_text())["first_divergence"] == "conv2d_1"


def test_an_etdump_comes_back(phone, model, tmp_path):
    program, dump = model.compile().path, ["--etdump", tmp_path / "run.etdp", "--debug-buffer", tmp_path / "run.bin"]
    phone.taper("run", program, *input_flags(tmp_path, model.inputs), *dump)
    assert "relu" in taper("compare", model.path, program, *dump, "--detailed").stdout


def test_skip_push_uses_the_copy_or_says_what_is_wrong(phone, model, tmp_path):
    assert "taper-runner is missing" in phone.failure(model, "--skip-push")
    phone.taper("run", model.path)
    x = torch.randn(1, 3, 8, 8)
    assert not pushed(
        phone.taper("run", model.path, "--skip_push", *input_flags(tmp_path, [x]), "--output-dir", tmp_path)
    )
    assert_matches(load_tensors(tmp_path), model.eager([x]))

    copy = phone.folder / "programs/model.pte"
    copy.write_bytes(changed := copy.read_bytes()[:-1] + b"?")
    assert "model.pte is stale" in phone.failure(model, "--skip-push")
    assert copy.read_bytes() == changed
    copy.unlink()
    assert "model.pte is missing" in phone.failure(model, "--skip-push")


@pytest.mark.parametrize("command", ["run", "bench", "compare", "profile"])
def test_compile_only_touches_no_device(phone, model, tmp_path, command):
    (tmp_path / "c.json").write_text(json.dumps({"compile_only": True, "output": str(tmp_path / "out.pte")}))
    phone.taper(command, model.path, "--config", tmp_path / "c.json")
    assert_matches(run(tmp_path / "out.pte", model.inputs), model.eager())
    assert not phone.parent.exists()


def test_pre_gen_pte_compiles_nothing(phone, model, tmp_path):
    negation = export(tmp_path, torch.neg, model.inputs)
    program = negation.compile().path
    for given in (program, program.parent):
        phone.taper("run", model.path, "--pre-gen-pte", given, "--output-dir", tmp_path)
        assert_matches(load_tensors(tmp_path), negation.eager())
    assert "another graph" in taper("compare", model.path, "--pre-gen-pte", program, status=1).stderr
    taper("compile", model.path, "--pre-gen-pte", program, "-o", tmp_path / "copy.pte")
    assert (tmp_path / "copy.pte").read_bytes() == program.read_bytes()
    assert f"no file {tmp_path}/model.pte" in taper("bench", model.path, "--pre-gen-pte", tmp_path, status=1).stderr


def test_shared_buffers_are_refused_where_there_are_none(phone, model):
    for command in (taper, phone.taper):
        assert (
            "--shared-buffer: none of its delegates" in command("run", model.path, "--shared-buffer", status=1).stderr
        )


def test_libraries_are_pushed_and_found(phone, model, tmp_path):
    (tmp_path / "vendor").mkdir()
    (tmp_path / "vendor/libvendor.so").write_text("contents")
    launcher = phone.lab.script(
        "finds_library", 'test -f "${LD_LIBRARY_PATH%%:*}/libvendor.so" || test "$2" = keys && "$@"'
    )
    flags = ["--device-libraries", tmp_path / "vendor", "--device-launcher", launcher]
    assert "libvendor.so" in pushed(phone.taper("run", model.path, *flags))


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--device usb:1", "expected adb, adb:SERIAL or ssh:"),
        ("--device ssh:", "expected adb, adb:SERIAL or ssh:"),
        ("--device ssh:-V", "expected ssh:[USER@]HOST"),
        ("--device ssh:a;b", "expected ssh:[USER@]HOST"),
        ("--device ssh:board:port", "expected ssh:[USER@]HOST"),
        ("--device ssh:pi@", "expected ssh:[USER@]HOST"),
        ("--device ssh:board --adb-host 127.0.0.1", "--adb-host does not apply"),
        ("--skip-push", "--skip-push needs --device"),
        ("--compile-only --pre-gen-pte out", "contradict each other"),
        ("--profile-level all", "expected one of off, basic, detailed, optrace"),
    ],
)
def test_wrong_usage(lab, model, flags, phrase):
    assert phrase in lab.taper("run", model.path, *flags.split(), status=2).stderr


def test_adb_needs_one_device_or_a_serial(lab, model, tmp_path):
    def attempt(device, status):
        flags = ["--device", device, "--device-dir", tmp_path, "--adb-host", "localhost"]
        return lab.taper("run", model.path, *flags, status=status).stderr

    attempt("adb", 0)
    assert f"no device has that serial; adb has {lab.serial}" in attempt("adb:other", 1)
    second, daemon = lab.start_adbd(ADBD_PORTS[1])
    try:
        assert "several devices are attached" in attempt("adb", 1)
        attempt(f"adb:{second}", 0)
        lab.run("adb", "disconnect")
        assert "no device is attached" in attempt("adb", 1)
    finally:
        lab.run("adb", "disconnect")
        daemon.kill()
        daemon.wait()
        lab.connect(lab.serial)


def test_an_unauthorised_phone(phone, model):
    # Debian's adbd never asks, so a stand-in for adb prints what it does for such a phone.
    stand_in = phone.lab.script(
        "stand_in/adb", f"printf 'List of devices attached\\n{phone.lab.serial}\\tunauthorized\\n'"
    )
    message = phone.failure(model, env={"PATH": f"{stand_in.parent}:{os.environ['PATH']}"})
    assert "accept the USB debugging prompt" in message


@pytest.mark.parametrize(("host", "phrase"), [("stranger", "has not authorised"), ("board:7023", "does not answer")])
def test_ssh_cannot_log_in(lab, model, host, phrase):
    assert phrase in lab.taper("run", model.path, "--device", f"ssh:{host}", *lab.flags["ssh"][2:], status=1).stderr


@pytest.mark.parametrize(
    ("destination", "heard"), [("pi@[::1]:2222", "::1 2222"), ("[::1]", "::1 22"), ("::1", "::1 22"), ("b:23", "b 23")]
)
def test_ssh_gets_the_host_and_the_port(lab, model, tmp_path, destination, heard):
    (tmp_path / "config").write_text("ProxyCommand sh -c 'echo asked for %h %p. >&2'")  # In place of a connection.
    flags = "--device", f"ssh:{destination}", "--ssh-config", tmp_path / "config"
    assert f"asked for {heard}." in lab.taper("run", model.path, *flags, status=1).stderr


def test_a_full_disk(device, model):
    device.lab.small_disk(device.parent, "64k")
    assert "A disk is full" in device.failure(model)
    assert device.lab.run("find", device.parent, "-type", "f").stdout == ""


def test_a_runner_that_fails_gives_no_older_result(device, model):
    device.taper("run", model.path)
    for fault, phrase in [("kill -SEGV $$", "the runner crashed (Segmentation fault)"), ("exit 0", "cannot pull")]:
        launcher = device.lab.script("faulty", f'if [ "$2" = run ]; then {fault}; fi; exec "$@"')
        assert phrase in device.failure(model, "--device-launcher", launcher)


def test_a_dropped_link(device, model):
    # While the runner is at work, its client's end of the connection goes away.
    client = device.lab.folder / "client.pid"
    wrapper = device.lab.script(
        f"dropping/{device.kind}", f'echo $$ > {client}; exec {device.lab.folder}/bin/{device.kind} "$@"'
    )
    launcher = device.lab.script("drops", f'if [ "$2" = run ]; then sleep 1; kill $(cat {client}); fi; exec "$@"')
    path = f"{wrapper.parent}:{device.lab.environment['PATH']}"
    assert "the link dropped" in device.failure(model, "--device-launcher", launcher, env={"PATH": path})
    device.taper("run", model.path)


@pytest.fixture
def board(lab, tmp_path):
    """The ssh device, with a function that sets the architecture which it reports."""

    def become(architecture):
        lab.script("device_bin/uname", f'if [ "$1" = -m ]; then echo {architecture}; else echo Linux; fi')
        return Device(lab, "ssh", tmp_path / "device")

    yield become
    (lab.folder / "device_bin/uname").unlink()


def test_an_architecture_with_no_runner(board, model):
    device = board("riscv64")
    assert "no runner for riscv64 Linux" in device.failure(model)
    assert "the runner does not start" in device.failure(model, "--runner", model.path)
    device.taper("run", model.path, "--runner", PROGRAM.with_name("taper-runner"))
