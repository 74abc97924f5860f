import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from deap_depnet import synthetic_study
from tests.support import ROOT

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def small():
    """Five participants × 9 rows, 10 features and 3 classes, with a clear signal."""
    return synthetic_study(
        participants=5, rows_per_class=3, classes=3, informative=3, redundant=1, noise=6, signal=2
    )


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("DEPNET_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real data is not distributed with the project; set DEPNET_DATA")
    return folder
