import errno
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deap_depnet import InputError
from deap_depnet.runtime.states import read_state, write_state

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
KEYS = st.integers() | st.text() | st.just("$array")
VALUES = st.recursive(
    SCALARS | st.sets(KEYS),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@given(VALUES)
def test_a_state_comes_back_as_it_was(tmp_path_factory, value):
    write_state(path := tmp_path_factory.getbasetemp() / "state.zip", value)
    assert read_state(path) == value


def test_an_object_that_would_need_a_pickle_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a function"):
        write_state(tmp_path / "state.zip", {"x": lambda: 1})


def test_damage_is_always_noticed_or_harmless(tmp_path):
    path = tmp_path / "state.zip"
    write_state(path, {"x": np.arange(5)})
    whole = path.read_bytes()
    for k in range(len(whole)):
        path.write_bytes(whole[:k])
        with pytest.raises(InputError, match="damaged"):
            read_state(path)
        path.write_bytes(whole[:k] + bytes([whole[k] ^ 4]) + whole[k + 1 :])
        try:
            assert read_state(path)["x"].tolist() == [0, 1, 2, 3, 4]
        except InputError as error:
            assert "damaged" in str(error)


def test_a_full_disk_damages_nothing(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_state(path := tmp_path / "state.zip", {"x": 1})
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        write_state(path, {"x": 2})
    assert (read_state(path), list(tmp_path.iterdir())) == ({"x": 1}, [path])
