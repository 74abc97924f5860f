import errno
import fcntl

import pytest

from deap_depnet import InputError
from deap_depnet.runtime.locks import locked


def test_a_held_lock_is_refused_until_it_is_let_go(tmp_path):
    with (
        locked(tmp_path / ".lock", wait=False),
        pytest.raises(InputError, match="another process"),
        locked(tmp_path / ".lock", wait=False),
    ):
        pass
    with locked(tmp_path / ".lock", wait=False):
        pass


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_a_disk_without_locks_never_shuts_a_job_out(tmp_path, monkeypatch, code):
    def flock(*_):
        raise OSError(code, "no locks")

    monkeypatch.setattr(fcntl, "flock", flock)
    entered = []
    # The outer block stands for a job that was killed while it held the lock.
    with locked(tmp_path / ".lock", wait=False), locked(tmp_path / ".lock", wait=False):
        entered.append(True)
    assert entered
