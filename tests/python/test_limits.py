"""Input past a limit is refused at once, and input below the limits costs in proportion to its size."""

import io
import os
import resource
import struct
import zipfile

import numpy as np
import pytest
import torch
from archives import Archive
from torch._higher_order_ops import while_loop

from helpers import ROOT, assert_matches, export, run, taper


def capped(*words, status, megabytes=400, cpu_seconds=5):
    """A program that passes a cap dies of a signal or says that it is out of memory."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds,) * 2)

    return taper(*words, "--threads", 1, status=status, preexec_fn=cap).stderr


def with_entry(path, name, contents):
    archive = Archive()
    archive.entries[name] = contents
    return archive.save(path, ["x"])


def with_input_size(path, expression):
    return Archive([{"as_expr": {"expr_str": expression, "hint": {"as_int": 4}}}], [1]).save(path, ["x"])


def with_sample(path, pickle):
    with zipfile.ZipFile(sample := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as saved:
        saved.writestr("archive/data.pkl", pickle)
    return with_entry(path, "data/sample_inputs/model.pt", sample.getvalue())


def huge_file(path):
    with open(path, "wb") as file:
        file.truncate(10**12 + 1)


def huge_graph(path):
    """Its directory says so, as that of a zip bomb does."""
    with zipfile.ZipFile(ROOT / "examples/digits.pt2") as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name))
        new.getinfo("digits/models/model.json").file_size = 10**9 + 1


def overlapping_entries(path):
    with zipfile.ZipFile(with_entry(path, "extra/large", bytes(100_000)), "a") as archive:
        archive.writestr("model/extra/again", b"")
        archive.filelist += [archive.getinfo("model/extra/large")] * 1000


def many_nodes(path):
    archive = Archive()
    archive.nodes = [{}] * 1_000_001
    archive.save(path, ["x"])


def nested_subgraphs(path):
    archive = Archive()
    for _ in range(33):
        inner, archive = archive, Archive()
        body = {"as_graph": {"graph": inner.graph(["x"])}}
        archive.call("higher_order.wrap_with_set_grad_enabled", enabled={"as_bool": False}, body=body, x="x")
    archive.save(path, ["x"])


def many_parts(path):
    archive = Archive([2_000_000_000])
    archive.save(path, [archive.call("aten.unbind.int", self="x")])


def huge_activation(path):
    archive = Archive()
    shape = [1 << 20, 1 << 20, 4]
    archive.save(path, [archive.call("aten.expand.default", shape, self="x", size=shape)])


def repeated_weight(path):
    archive = Archive([1])
    archive.entries["data/weights/one"] = bytes(4)
    archive.save(path, [archive.weight([300_000_000], "one", strides=[0])])


PAST_A_LIMIT = {
    "and the limit is 1.0 TB": huge_file,
    "and the limit is 1.0 GB": huge_graph,
    "cut short or damaged": overlapping_entries,
    "the limit of 1000000 nodes": many_nodes,
    "more than 100000": many_parts,
    "17 dimensions, and the limit is 16": lambda path: Archive([1] * 17).save(path, ["x"]),
    "the graph nests deeper than 1024": lambda path: with_entry(path, "models/model.json", b"[" * 10**6 + b"]" * 10**6),
    "subgraphs nest deeper than 32": nested_subgraphs,
    "the text nests deeper than 200": lambda path: with_input_size(path, "(" * 10**6),
    "more than 2000 operands": lambda path: with_input_size(path, "(" * 150 + "s0" + ("+1" * 900 + ")") * 150),
    "more than 4096 factors": lambda path: with_input_size(path, "s0 + " + "abs(" * 40 + "s0 - 9" + " - 9)" * 40),
    "is not supported": lambda path: with_input_size(path, "int(" * 60 + "s0" + " * 1.7)" * 60 + " + s1"),
    "more planned memory than the limit of 250.0 GB": huge_activation,
    "to fill 1.2 GB, and the limit is 1.0 GB": repeated_weight,
    "the pickle nests deeper than 200": lambda path: with_sample(path, b"N" + b"\x85" * 10**5 + b"."),
    "repeats its objects too often": lambda path: with_sample(path, b"Nq\0" + b"h\0\x86q\0" * 100 + b"."),
    "and the limit is 4.0 MB": lambda path: with_sample(path, b"N" * 4_000_000 + b"."),
}


@pytest.mark.parametrize("phrase", PAST_A_LIMIT)
def test_an_archive_past_a_limit(tmp_path, phrase):
    PAST_A_LIMIT[phrase](path := tmp_path / "model.pt2")
    try:
        assert phrase in capped("run", path, status=1)
    finally:
        path.unlink()


def test_a_configuration_past_the_limit(tmp_path):
    (tmp_path / "taper.json").write_text(" " * 16_000_000 + "{}")
    message = capped("run", ROOT / "examples/digits.pt2", "--config", tmp_path / "taper.json", status=2)
    assert "the limit is 16.0 MB" in message


def test_a_program_that_plans_more_memory_than_the_machine_has(tmp_path):
    archive, shape = Archive(), [12345, 4]
    archive.save(tmp_path / "m.pt2", [archive.call("aten.expand.default", shape, self="x", size=shape)])
    taper("compile", tmp_path / "m.pt2", "--min-acc-module-size", 2)
    planned = struct.pack("<q", 12345 * 16 + 48)
    program = (tmp_path / "m.pte").read_bytes()
    assert program.count(planned) == 1
    (tmp_path / "m.pte").write_bytes(program.replace(planned, struct.pack("<q", 1 << 50)))
    assert f"no memory for the {1 << 50} bytes" in capped("run", tmp_path / "m.pte", status=1)


def test_a_loop_that_never_ends(tmp_path):
    model = export(tmp_path, lambda x: while_loop(lambda x: x < 9, lambda x: (x + 0,), (x,)), [torch.tensor(0)])
    assert "the limit of 100000 iterations" in capped("compile", model.path, status=0, cpu_seconds=30)
    assert "the limit of 10000000 iterations" in capped("run", model.path, status=1, cpu_seconds=30)


def chain(archive, count):
    value = "x"
    for index in range(count):
        value = archive.call("aten.neg.default" if index % 2 else "aten.abs.default", self=value)
    return [value], lambda x: [-x.abs()]


def alternating(archive, count):
    """Each second node is one that no back end takes, so there are many partitions."""
    value = "x"
    for _ in range(count // 2):
        value = archive.call("aten.sign.default", self=archive.call("aten.abs.default", self=value))
    return [value], lambda x: [x.abs().sign()]


def views(archive, count):
    value = "x"
    for index in range(count):
        shape = [4] if index % 2 else [2, 2]
        value = archive.call("aten.view.default", shape, self=value, size=shape)
    return [value], lambda x: [x]


def wide(archive, count):
    """Every value is alive at once."""
    parts = [archive.call("aten.add.Tensor", self="x", other=index + 1) for index in range(count)]
    joined = archive.call("aten.cat.default", [4 * count], tensors=parts)
    return [joined], lambda x: [(x + torch.arange(1, count + 1)[:, None]).flatten()]


def repeated(archive, count):
    """The same node again and again."""
    parts = [archive.call("aten.abs.default", self="x") for _ in range(count)]
    return [archive.call("aten.cat.default", [4 * count], tensors=parts)], lambda x: [x.abs().repeat(count)]


def weights(archive, count):
    """They are slices of one storage."""
    table, value = torch.arange(4.0 * count).view(count, 4), "x"
    archive.entries["data/weights/all"] = table.numpy().tobytes()
    for index in range(count):
        value = archive.call("aten.maximum.default", self=value, other=archive.weight([4], "all", offset=4 * index))
    return [value], lambda x: [table[-1]]


@pytest.mark.full
@pytest.mark.parametrize("target", ["cpu", "portable", "xnnpack"])
@pytest.mark.parametrize("build", [chain, alternating, views, wide, repeated, weights])
def test_100000_nodes(tmp_path, build, target):
    """The caps are about twice what the costliest of these takes."""
    archive, x = Archive(), torch.tensor([-2.0, -1, 0, 3])
    outputs, expected = build(archive, 100_000)
    path = archive.save(tmp_path / "m.pt2", outputs)
    capped("compile", path, "--target", target, status=0, megabytes=4000, cpu_seconds=30)
    np.save(tmp_path / "x.npy", x)
    flags = "--input", tmp_path / "x.npy", "--output-dir", tmp_path
    capped("run", tmp_path / "m.pte", *flags, status=0, megabytes=4000, cpu_seconds=10)
    assert_matches([torch.from_numpy(np.load(tmp_path / "output_0.npy"))], expected(x))


@pytest.mark.full
@pytest.mark.parametrize("target", ["cpu", "portable", "xnnpack"])
def test_a_model_of_more_than_4_gib(tmp_path, target):
    """Each weight is the identity times a number of its own, so reading any from the wrong place shows."""
    size, layers = 8192, 17
    archive, value = Archive([1, size]), "x"

    def rows_of(scale):
        for first in range(0, size, 512):
            yield (np.eye(512, size, first, np.float32) * np.float32(scale)).tobytes()

    scales = [1 + layer / 64 for layer in range(layers)]
    for layer, scale in enumerate(scales):
        archive.entries[f"data/weights/{layer}"] = rows_of(scale)
        value = archive.call("aten.linear.default", input=value, weight=archive.weight([size, size], str(layer)))
    source, program, x = tmp_path / "m.pt2", tmp_path / "m.pte", torch.randn(1, size)
    try:
        taper("compile", archive.save(source, [value]), "--target", target)
        assert os.path.getsize(program) > 4 << 30
        assert_matches(run(program, [x]), [x * float(np.prod(scales))])
    finally:
        source.unlink(missing_ok=True)
        program.unlink(missing_ok=True)
