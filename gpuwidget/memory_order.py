"""Keep in order what Python does to memory that a running kernel also uses.

On x86 that holds by itself, and on ARM64 it does not.
"""

import threading


def fence() -> None:
    """Python has none, but no CPU moves an access across a release and the acquire after it."""
    lock = threading.Lock()
    with lock:
        pass
    lock.acquire()
