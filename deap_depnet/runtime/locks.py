"""A lock between processes, which the system frees when its holder dies, however it dies."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from deap_depnet.errors import InputError

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def locked(path: Path, wait: bool) -> Iterator[None]:
    """Hold the lock file `path`. If another process has it, `wait` or else raise an error.

    Some cluster disks have no locks, and there the work goes on without one. A marker file in its
    place would outlive a killed job, and shut out the job that resumes it.
    """
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path, blocking=wait, fallback_to_soft=False))
        except Timeout:
            raise InputError(f"another process is using {path.parent}") from None
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise InputError(f"cannot write {path}: {error.strerror}") from None
        yield
