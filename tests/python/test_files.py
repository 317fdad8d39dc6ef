"""The files that people give Taper, as torch and NumPy really write them, and the wrong ones that they bring."""

import collections
import gzip
import io
import json
import os
import pickle
import zipfile

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from helpers import ROOT, assert_matches, export, load_tensors, run, taper

pytestmark = pytest.mark.quick

DIGITS = ROOT / "examples/digits.pt2"
SAMPLE = "data/sample_inputs/model.pt"


def rezip(source, destination, changes=None, *, method=zipfile.ZIP_STORED, root="model/"):
    """Copies an archive with Python's zipfile. `changes` maps entries to new contents, or to None to drop them."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(destination, "w", method) as new:
        entries = {name.split("/", 1)[1]: old.read(name) for name in old.namelist()} | (changes or {})
        for name, contents in entries.items():
            if contents is not None:
                new.writestr(root + name, contents)
    return destination


def zip_of(entries):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, contents in entries.items():
            archive.writestr(name, contents)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def digit():
    program = torch.export.load(DIGITS)
    return [program.module()(*program.example_inputs[0]).detach()]


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("root", ["", "unpacked/model/"])
def test_an_archive_that_was_zipped_again_with_zip64_fields(tmp_path, monkeypatch, digit, method, root):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    assert_matches(run(rezip(DIGITS, tmp_path / "again.pt2", method=method, root=root)), digit)


@pytest.mark.full
def test_weights_that_lie_past_4_gib(tmp_path, digit):
    path = tmp_path / "huge.pt2"
    with zipfile.ZipFile(DIGITS) as old, zipfile.ZipFile(path, "w") as new:
        with new.open("digits/extra/padding", "w", force_zip64=True) as padding:
            for _ in range(65):
                padding.write(bytes(64 << 20))
        for name in old.namelist():
            new.writestr(name, old.read(name))
    try:
        assert_matches(run(path), digit)
    finally:
        path.unlink()


def test_an_archive_with_no_crcs(tmp_path):
    torch.serialization.set_crc32_options(False)
    try:
        model = export(tmp_path, nn.Linear(3, 2), [torch.randn(1, 3)])
    finally:
        torch.serialization.set_crc32_options(True)
    assert_matches(run(model.path), model.eager())


def test_a_damaged_weight_is_caught(tmp_path):
    model = export(tmp_path, nn.Linear(3, 2), [torch.randn(1, 3)])
    weight = model.module.weight.detach().numpy().tobytes()
    model.path.write_bytes(model.path.read_bytes().replace(weight, bytes(len(weight))))
    message = model.refusal()
    assert "'weight'" in message and "CRC" in message


class Strided(nn.Module):
    def __init__(self):
        super().__init__()
        shared = torch.randn(40)
        self.transposed = nn.Parameter(torch.randn(4, 3).t())
        self.sliced, self.stepped = nn.Parameter(shared[5:17].view(3, 4)), nn.Parameter(shared[1::10])
        self.tied = self.transposed
        self.register_buffer("expanded", torch.randn(3, 1).expand(3, 4))
        self.register_buffer("unsaved", torch.randn(4), persistent=False)

    def forward(self, x):
        return x * self.transposed + self.sliced, x * self.stepped + self.tied, x * self.expanded + self.unsaved


def test_strided_tied_and_overlapping_weights(tmp_path):
    model = export(tmp_path, Strided(), [torch.randn(3, 4)])
    assert_matches(run(model.path), model.eager())


def test_a_model_with_no_data(tmp_path):
    with torch.device("meta"):
        model = export(tmp_path, nn.Linear(3, 2), [torch.randn(1, 3)])
    assert "meta device" in model.refusal()


Pair = collections.namedtuple("Pair", "first second")


class Nested(nn.Module):
    def forward(self, items, scale, pair, *, z, a):
        return items["y"][1] * scale, items["y"][0] + 1, items["x"] + 2, pair.first - pair.second, z + 3, a + 4


def test_sample_inputs_are_flattened_as_torch_does(tmp_path):
    torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="test_files.Pair")
    same = torch.randn(2)
    items = {"y": [torch.randn(3, 2).t(), torch.randn(9)[3::2]], "x": torch.arange(3)}
    inputs = [items, 3, Pair(same, nn.Parameter(torch.randn(2)))]
    model = export(tmp_path, Nested(), inputs, kwargs={"z": torch.randn(()), "a": torch.randn(2).half()})
    assert_matches(run(model.path), model.eager())


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_pickle_is_never_executed(tmp_path):
    sample = zip_of({"archive/data.pkl": pickle.dumps(((MakesAFolder(tmp_path / "made"),), {}), protocol=2)})
    taper("run", rezip(DIGITS, tmp_path / "model.pt2", {SAMPLE: sample}), status=1)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    "sample",
    [b"", b"nonsense", zip_of({"archive/data.pkl": b"\x80\x02]q\x00h\x00a."})],
    ids=["absent", "damaged", "contains itself"],
)
def test_an_unreadable_sample_does_not_stop_compiling(tmp_path, sample):
    path = rezip(DIGITS, tmp_path / "model.pt2", {SAMPLE: sample})
    taper("compile", path)
    message = taper("run", path, status=1).stderr
    assert "sample inputs" in message and "--input" in message


def write(contents):
    return lambda path: path.write_bytes(contents)


OLD_LAYOUT = {"data/weights/model_weights_config.json": None, "data/weights/model.pt": b"PK"}
WRONG_FILES = {
    "no such file": lambda path: None,
    "is a folder": lambda path: path.mkdir(),
    "is empty": write(b""),
    "cut short": write(DIGITS.read_bytes()[:30000]),
    "torch.save checkpoint": lambda path: torch.save(nn.Linear(1, 1).state_dict(), path),
    "checkpoint, which": lambda path: torch.save({}, path, _use_new_zipfile_serialization=False),
    "TorchScript": lambda path: torch.jit.trace(nn.Linear(1, 1), torch.ones(1)).save(path),
    "safetensors": lambda path: save_file({"w": torch.ones(1)}, path),
    "gzip": write(gzip.compress(b"model")),
    "unpack it first": write(zip_of({"model.pt2": DIGITS.read_bytes()})),
    "git lfs pull": write(b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"),
    "web page": write(b"<!DOCTYPE html><html></html>"),
    "text file": write(b"import torch\n"),
    "no kind that Taper knows": write(bytes(range(256))),
    # Stand-ins: the first fields of an ONNX model, and the entries that tell the layouts of older archives apart.
    "ONNX": write(b"\x08\x0a\x12\x07pytorch\x1a\x042.15"),
    "before torch 2.9": write(zip_of({"serialized_exported_program.json": "{}", "version": "8.2"})),
    "again with torch 2.9": lambda path: rezip(DIGITS, path, OLD_LAYOUT),
    "no exported graph": lambda path: rezip(DIGITS, path, {"models/model.json": None}),
}


@pytest.mark.parametrize("phrase", WRONG_FILES)
def test_a_wrong_file_is_named(tmp_path, phrase):
    WRONG_FILES[phrase](tmp_path / "given.pt2")
    for command in ("compile", "run", "bench", "show"):
        message = taper(command, "given.pt2", status=1, cwd=tmp_path).stderr
        assert "given.pt2" in message and phrase in message
    assert not (tmp_path / "given.pte").exists()


def test_a_weight_that_reaches_past_its_storage(tmp_path):
    name = "data/weights/model_weights_config.json"
    with zipfile.ZipFile(DIGITS) as archive:
        config = json.loads(archive.read(f"digits/{name}"))
    config["config"]["classifier.bias"]["tensor_meta"]["storage_offset"]["as_int"] = 1
    message = taper("compile", rezip(DIGITS, tmp_path / "model.pt2", {name: json.dumps(config)}), status=1).stderr
    assert "classifier.bias" in message and "needs 44 bytes" in message


@pytest.fixture(scope="module")
def scale(tmp_path_factory):
    """A program of a tensor and a scalar."""

    class Scale(nn.Module):
        def forward(self, x, by):
            return x * by

    return export(tmp_path_factory.mktemp("scale"), Scale(), [torch.ones(2, 3, 4), torch.ones(())]).compile().path


X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
BY = np.array(2, np.float32)


def run_scale(scale, folder, *names, status=0):
    flags = [f"--input={folder / name}" for name in names]
    message = taper("run", scale, *flags, "--output-dir", folder, status=status).stderr
    if status == 0:
        np.testing.assert_array_equal(load_tensors(folder)[0], X * BY, strict=True)
    return message


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8"])
@pytest.mark.parametrize("order", "CF")
def test_every_form_of_npy_gives_the_same_result(scale, tmp_path, version, dtype, order):
    for name, array in (("x.npy", X), ("by.npy", BY)):
        with open(tmp_path / name, "wb") as file:
            np.lib.format.write_array(file, array.astype(dtype, order=order), version)
    notes = run_scale(scale, tmp_path, "x.npy", "by.npy")
    assert ("x.npy holds float64; converted to float32" in notes) == dtype.endswith("8")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_by_name_or_by_position(scale, tmp_path, save):
    save(tmp_path / "named.npz", by=BY, x=X)
    save(tmp_path / "numbered.npz", X, BY)
    save(tmp_path / "other.npz", a=X, b=BY)
    run_scale(scale, tmp_path, "named.npz")
    run_scale(scale, tmp_path, "numbered.npz")
    assert "no array is named 'x'" in run_scale(scale, tmp_path, "other.npz", status=1)


@pytest.mark.parametrize(
    ("array", "phrase"),
    [
        (X[0], "input 'x': expected float32[2, 3, 4], found float32[3, 4]"),
        (X.astype(np.int64), "expected float32[2, 3, 4], found int64[2, 3, 4]"),
        (X.astype(np.complex64), "complex numbers"),
        (np.array([{}, []], dtype=object), "pickled Python objects"),
        (np.zeros(2, dtype=[("a", "f4")]), "named fields"),
        (np.array(["a"]), "strings"),
    ],
)
def test_a_wrong_input_is_named(scale, tmp_path, array, phrase):
    np.save(tmp_path / "x.npy", array)
    np.save(tmp_path / "by.npy", BY)
    message = run_scale(scale, tmp_path, "x.npy", "by.npy", status=1)
    assert "x.npy" in message and phrase in message


def test_a_wrong_input_count_or_kind_of_file(scale, tmp_path):
    np.save(tmp_path / "x.npy", X)
    torch.save(torch.ones(1), tmp_path / "x.pt")
    assert "takes 2 inputs (x: float32[2, 3, 4], by: float32[]), found 1" in run_scale(
        scale, tmp_path, "x.npy", status=1
    )
    assert "numpy.save" in run_scale(scale, tmp_path, "x.pt", status=1)


def test_outputs_are_the_bytes_that_numpy_writes(tmp_path):
    dtypes = [torch.bool, torch.uint8, torch.int32, torch.float16, torch.float64]
    model = export(tmp_path, lambda x: [x.sum(), x[:0], *(x.to(dtype) for dtype in dtypes)], [torch.arange(5.0)])
    taper("run", model.path, "--output-dir", tmp_path / "new/folder")
    for index, expected in enumerate(model.eager()):
        np.save(buffer := io.BytesIO(), expected.numpy())
        assert (tmp_path / f"new/folder/output_{index}.npy").read_bytes() == buffer.getvalue()


def test_bfloat16_travels_as_float32(tmp_path):
    model = export(tmp_path, lambda x: x * 2, [torch.randn(4).bfloat16()])
    assert_matches(model.compile().run(), [model.eager()[0].float()], tolerance=0)
