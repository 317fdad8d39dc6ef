"""The comparison that every other test leans on must be able to fail."""

import pytest
import torch

from helpers import BOTH_RUNTIMES, assert_matches, check

RIGHT = torch.tensor([1e-6, -2e-6, float("inf")])


@pytest.mark.quick
@pytest.mark.parametrize(
    "wrong",
    [[], [RIGHT * 1.001], [RIGHT.double()], [RIGHT[None]], [RIGHT.nan_to_num()], [RIGHT * float("nan")]],
    ids=["count", "small values", "dtype", "shape", "infinity", "NaN"],
)
def test_a_difference_is_caught(wrong):
    assert_matches([RIGHT.clone()], [RIGHT])
    with pytest.raises(AssertionError):
        assert_matches(wrong, [RIGHT])


def test_a_function_with_a_dynamic_size_runs_in_both_runtimes(tmp_path):
    check(
        tmp_path,
        lambda x: (x.relu(), x.sum(0)),
        [torch.randn(3, 2)],
        target="portable",
        runtimes=BOTH_RUNTIMES,
        dynamic_shapes=[{0: torch.export.Dim("rows", max=8)}],
        more_inputs=[[torch.randn(5, 2)]],
    )
