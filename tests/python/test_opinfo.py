"""PyTorch's own operator samples (OpInfo): each is right or refused, and most are right."""

import os
import random

import pytest
import torch
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from helpers import assert_matches, export, run, taper

pytestmark = pytest.mark.full

SEED = int(os.environ.get("TAPER_OPINFO_SEED", "0"))
SAMPLES_PER_OPERATOR = 2
DTYPES = (torch.float32, torch.float64, torch.int64, torch.int32, torch.int8, torch.uint8, torch.bool)
# Their results are random, uninitialised, or read from outside the tensor.
UNDEFINED = ("empty", "new_empty", "rand", "resize", "as_strided.partial", "jiterator", "sparse", "_", "torch.")


def as_function(op, sample):
    """The call as a function of its tensors, and those tensors."""
    leaves, tree = tree_flatten((sample.input, sample.args, sample.kwargs))
    places = [place for place, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]

    def function(*tensors):
        given = dict(zip(places, tensors, strict=True))
        first, rest, keywords = tree_unflatten([given.get(place, leaf) for place, leaf in enumerate(leaves)], tree)
        return op(first, *rest, **keywords)

    return function, [leaves[place].detach().contiguous() for place in places]


def exportable_samples(folder):
    from torch.testing._internal.common_methods_invocations import op_db

    for op in op_db:
        dtypes = [dtype for dtype in (torch.float32, torch.int64, torch.bool) if op.supports_dtype(dtype, "cpu")]
        if op.full_name.startswith(UNDEFINED) or not dtypes:
            continue
        samples = list(op.sample_inputs("cpu", dtypes[0]))
        for sample in random.Random(f"{SEED} {op.full_name}").sample(samples, min(SAMPLES_PER_OPERATOR, len(samples))):
            try:
                model = export(folder, *as_function(op.op, sample))
                expected = model.eager()
                assert_matches(model.eager(), expected, tolerance=0)
            except Exception:  # PyTorch cannot export it, or it is random.
                continue
            tensors = tree_leaves([model.inputs, expected])
            if model.inputs and expected and all(t.dtype in DTYPES and t.layout == torch.strided for t in tensors):
                yield f"{op.full_name} {sample.summary()}", model, expected


def test_opinfo(tmp_path):
    right, total, wrong = 0, 0, []
    for name, model, expected in exportable_samples(tmp_path):
        for target in ("cpu", "portable"):
            total += 1
            done = taper("compile", model.path, "-o", tmp_path / "model.pte", "--target", target, status=None)
            if done.returncode == 1:
                continue
            try:
                assert done.returncode == 0, done.stderr
                assert_matches(run(tmp_path / "model.pte", model.inputs), expected, tolerance=1e-3)
                right += 1
            except AssertionError as error:
                # The export's own run-time assertions can be too strict, and fail in PyTorch as well.
                if "Runtime assertion failed" not in str(error):
                    wrong.append(f"{name} on {target}: {error}")
    print(f"{right} of {total} are right")
    assert not wrong, "\n\n".join(wrong)
    assert total > 2000
    assert right > 0.8 * total
