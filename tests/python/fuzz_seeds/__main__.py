"""python -m fuzz_seeds FOLDER: writes FOLDER/READER/NAME."""

import contextlib
import io
import json
import random
import re
import struct
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import torch
from flatbuffers.table import Table
from neutron.stand_in_compiler import KERNELS, WEIGHTS, microcode
from operator_cases import GROUPS, Group
from random_graphs.recorder import record
from torch.utils._pytree import tree_leaves

from fuzz_seeds import calls, models, texts
from fuzz_seeds.stock import add_stock_files
from fuzz_seeds.trips import add_trips
from helpers import ROOT, input_flags, taper

LARGEST = 24_000


def zip_of(entries, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, contents in entries.items():
            archive.writestr(zipfile.ZipInfo(name), contents, method)
    return buffer.getvalue()


def entries_of(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def bytes_of(contents):
    return contents.encode() if isinstance(contents, str) else bytes(contents)


class Seeds:
    def __init__(self, folder):
        self.folder, self.seen = folder, set()

    def add(self, reader, name, contents):
        if contents and len(contents) <= LARGEST and (reader, contents := bytes_of(contents)) not in self.seen:
            self.seen.add((reader, contents))
            (self.folder / reader).mkdir(parents=True, exist_ok=True)
            (self.folder / reader / name).write_bytes(contents)

    def add_files(self, reader, name, files):
        self.add(reader, name, zip_of({f"files/{entry}": bytes(contents) for entry, contents in files.items()}))


def compiled(archive, *flags):
    """The program, or nothing if the target refuses the model."""
    program = archive.with_suffix(".pte")
    done = taper("compile", archive, "-o", program, "--no-verify", *flags, status=None)
    assert done.returncode >= 0, done.stderr
    return program.read_bytes() if done.returncode == 0 else b""


def segments_of(program):
    """Those of a .pte file, by the layout in docs/formats.md."""
    root, base = struct.unpack_from("<I20xQ", program)
    table, segments_field = Table(program, root), 12
    for index in range(table.VectorLen(table.Offset(segments_field))):
        segment = Table(program, table.Indirect(table.Vector(table.Offset(segments_field)) + 4 * index))
        offset, size = (
            struct.unpack_from("<Q", program, segment.Pos + segment.Offset(field))[0] if segment.Offset(field) else 0
            for field in (4, 6)
        )
        yield program[base + offset : base + offset + size]


def without_metadata(archive):
    """Most of a small archive's graph is stack traces, and mutating those finds nothing."""
    entries = entries_of(archive)
    for name in (name for name in entries if name.endswith("/models/model.json")):
        graph = json.loads(entries[name], object_hook=lambda item: {k: v for k, v in item.items() if k != "metadata"})
        entries[name] = json.dumps(graph, separators=(",", ":"))
    return zip_of(entries)


def names_in(item):
    return set(re.findall(r'"name": "(v\d+)"', json.dumps(item)))


def one_for_each_output(archive):
    """The operators and the contents of smaller archives. A small input runs sooner, and its mutations count more."""
    entries, name = entries_of(archive), "model/models/model.json"
    program = json.loads(entries[name])
    module = program["graph_module"]
    graph, signature = module["graph"], module["signature"]
    for output in graph["outputs"]:
        needed, nodes = names_in(output), []
        for node in reversed(graph["nodes"]):
            if needed & names_in(node["outputs"]) or "_." in node["target"]:  # A write in place counts too.
                needed |= names_in(node)
                nodes.insert(0, node)
        inputs = [
            pair for pair in zip(graph["inputs"], signature["input_specs"], strict=True) if needed & names_in(pair)
        ]
        tensors = {key: value for key, value in graph["tensor_values"].items() if key in needed}
        if "as_tensor" in output and nodes and "as_int" in json.dumps(nodes[-1]):
            # So that a mutation that changes the result's shape is not refused for that.
            last = output["as_tensor"]["name"]
            tensors[last] = tensors[last] | {"sizes": calls.any_sizes("u", len(tensors[last]["sizes"]))}
        module["graph"] = {
            "inputs": [x for x, _ in inputs],
            "outputs": [output],
            "nodes": nodes,
            "tensor_values": tensors,
        }
        module["signature"] = {"input_specs": [spec for _, spec in inputs], "output_specs": [{"user_output": {}}]}
        yield tuple(node["target"] for node in nodes), zip_of(entries | {name: json.dumps(program)})


def record_operator_cases(folder):
    by_operators = {}
    for group, cases in GROUPS.items():
        for index, case in enumerate(cases):
            module, path = Group([case]), folder / "recorded.pt2"
            # The recorder lacks some kinds of argument, such as complex weights and lists that hold None.
            with contextlib.suppress(AttributeError, KeyError, RuntimeError, TypeError):
                record(path, lambda *inputs, module=module: tree_leaves(module(*inputs)), module.inputs)
                for part, (operators, contents) in enumerate(one_for_each_output(path)):
                    if operators not in by_operators:
                        by_operators[operators] = folder / f"{group}_{index}_{part}.pt2"
                        by_operators[operators].write_bytes(contents)
    return by_operators.values()


def add_model(seeds, archive, *flags):
    name = "_".join([archive.stem, *flags[1::2]])
    # With no partition, this has the kernels and the unbounded tensors that only Taper's runtime has.
    seeds.add("pte", name, compiled(archive, "--strip-debug", "--min-acc-module-size", 1000, *flags))
    for target, mark in (("cpu", b"TaperCpuBackend"), ("xnnpack", b"XnnpackBackend")):
        program = compiled(archive, "--strip-debug", "--target", target, *flags)
        seeds.add(target if mark in program else "pte", f"{name}_{target}", program)


def add_graph(seeds, archive):
    printed = taper("compile", archive, "--no-verify", "--print-after", "import", status=None).stderr
    if graph := re.search(r"^(size |graph\().*^}", printed, re.MULTILINE | re.DOTALL):
        # With no types on the results, a mutation that changes a shape is not refused for that.
        lines = (re.sub(r" *#.*", "", line).replace("[...]", "[1]") for line in graph[0].splitlines())
        untyped = (
            re.sub(r": \w+\[[^]]*\](?=,? [%=](?! constant))", "", x) if x.lstrip()[0] == "%" else x for x in lines
        )
        seeds.add("graph", archive.stem, "\n".join(untyped))


def add_traces(seeds, archive):
    flags = input_flags(archive.parent, [torch.randn(models.layers()[archive.stem][1])])
    dump, buffer = archive.with_suffix(".etdp"), archive.with_suffix(".bin")
    for target in ("cpu", "portable"):
        program = compiled(archive, "--target", target)
        seeds.add("pte", f"{archive.stem}_{target}_debug", program)
        taper("run", archive.with_suffix(".pte"), *flags, "--etdump", dump, "--debug-buffer", buffer)
        files = {"main.etdp": dump.read_bytes(), "buffer.bin": buffer.read_bytes(), "model.pte": program}
        seeds.add_files("etdump", f"{archive.stem}_{target}", files)


def add_vendors_blobs(seeds, folder):
    # Those that need a vendor's compiler come from the stored files.
    programs = {path.stem: path.read_bytes() for path in sorted(ROOT.glob("tests/released/**/*.pte"))}
    programs["own_tosa"] = compiled(folder / "network.pt2", "--target", "tosa")
    programs["own_tensorrt"] = compiled(folder / "sizes.pt2", "--target", "tensorrt", "--dump-intermediate-outputs")
    marks = {b"TOSA": "arm", b"_bin": "arm", b"TQNN": "qnn", b"TTRT": "tensorrt"}
    for name, program in programs.items():
        for index, segment in enumerate(segments_of(program)):
            if segment[4:8] in marks:
                seeds.add(marks[segment[4:8]], f"{name}_{index}", segment)
        if b"TaperCortexMBackend" in program:
            seeds.add("cortex-m", name, program)
    seeds.add("qnn", "profile", texts.QUALCOMM_PROFILE)
    metadata = b'{"tensorrt_version":"10.1","tensorrt_flavour":"TensorRT"}'
    seeds.add("tensorrt", "engine", struct.pack("<4s3I2Q", b"TR01", 32, len(metadata), 96, 0, 1) + metadata)
    for version in (0, 1):
        parts = bytes([1, 1, 1, 0, 0, 0, 0, version]), microcode(f"version {version}", 1, 1), WEIGHTS, KERNELS
        seeds.add("neutron", f"payload_{version}", b"".join(part + bytes(-len(part) % 16) for part in parts))


def add_arrays(seeds):
    x = np.arange(6).reshape(2, 3)
    for index, array in enumerate([x.astype("<f4"), x.astype(">i2", order="F"), x > 2, np.float64(1), x[:0]]):
        np.lib.format.write_array(buffer := io.BytesIO(), np.asarray(array), (index % 3 + 1, 0))
        seeds.add("npy", f"array_{index}", buffer.getvalue())
    for save in (np.savez, np.savez_compressed):
        save(buffer := io.BytesIO(), x=x, y=x.T)
        seeds.add("npy", save.__name__, buffer.getvalue())

    t = torch.arange(6.0).view(2, 3)
    nested = ([t.T, {"a": t[1, 1:], "b": None}], 3, 2.5, True, "s", 1 << 40, torch.nn.Parameter(t)), {"k": t.long()}
    for index, value in enumerate([((t,), {}), nested, t.to(torch.uint16)]):
        for protocol in (2, 4):
            torch.save(value, buffer := io.BytesIO(), pickle_protocol=protocol)
            seeds.add("pickle", f"value_{index}_{protocol}", entries_of(buffer)["archive/data.pkl"])


def add_texts(seeds):
    for index, text in enumerate(texts.SIZES):
        seeds.add("size", str(index), text)
    for index, text in enumerate(texts.CONFIGURATIONS):
        seeds.add("config", str(index), text)
    seeds.add("config", "utf16", texts.CONFIGURATIONS[0].encode("utf-16"))


def main(seeds, folder):
    torch.manual_seed(0)
    layers = models.export_layers(folder)
    for archive in (*layers, *models.export_others(folder), *record_operator_cases(folder)):
        seeds.add("pt2", archive.stem, without_metadata(archive))
        add_model(seeds, archive)
        add_graph(seeds, archive)
    for operator, schema in calls.schemas():
        archive, results = calls.call_of(operator, schema, random.Random(operator))
        seeds.add("pt2", operator, archive.save(io.BytesIO(), results).getvalue())
    for archive in layers:
        add_model(seeds, archive, "--quantize", "int8")
        flags = "--target", "neutron", "--neutron-compiler", "none", "--quantize", "int8", "--strip-debug"
        seeds.add("neutron", archive.stem, compiled(archive, *flags))
        seeds.add("cortex-m", archive.stem, compiled(archive, "--target=cortex-m", "--quantize=int8", "--strip-debug"))
    for scheme in ("int16x8", "dynamic-int8", "int4"):
        for name in ("linear", "embedding", "separable"):
            add_model(seeds, folder / f"{name}.pt2", "--quantize", scheme)
    for name in ("cache", "transposed"):
        archive = folder / f"{name}.pt2"
        seeds.add("pt2", f"{name}_whole", archive.read_bytes())
        seeds.add("zip", name, archive.read_bytes())
        seeds.add("zip", f"{name}_deflated", zip_of(entries_of(archive), zipfile.ZIP_DEFLATED))
    for name in ("depthwise", "residual"):
        add_traces(seeds, folder / f"{name}.pt2")
        add_trips(seeds, folder / f"{name}.pt2")
    add_vendors_blobs(seeds, folder)
    add_stock_files(seeds, folder)
    add_arrays(seeds)
    add_texts(seeds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Seeds(Path(sys.argv[1])), Path(scratch))
