import os

import pytest
import torch

pytest.register_assert_rewrite("devices", "helpers", "wheels")

import devices  # noqa: E402
import helpers  # noqa: E402
import wheels  # noqa: E402

# The tests already run one to a core.
torch.set_num_threads(1)


def pytest_sessionstart():
    if not helpers.PROGRAM.exists():
        pytest.exit(f"{helpers.PROGRAM} is missing: ./test builds it", returncode=1)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    with devices.open_lab(tmp_path_factory.mktemp("lab")) as opened:
        yield opened


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The Python package's wheel, and a clean environment that has it."""
    own = tmp_path_factory.getbasetemp()
    return wheels.installed_wheel(own.parent if "PYTEST_XDIST_WORKER" in os.environ else own)
