import contextlib

import pytest


@pytest.fixture
def full_disk():
    """Inside ``with full_disk(nbytes)``, no file can grow past that size."""
    import resource

    @contextlib.contextmanager
    def limited(nbytes):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (nbytes, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return limited
