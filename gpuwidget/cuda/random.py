"""Each device's random state: a seed, and how far into its Philox stream the device has drawn."""

from __future__ import annotations

import operator
import secrets
import struct
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuwidget.cuda.device_name import MAX_INDEX, DeviceLike, cuda_index, current
from gpuwidget.cuda.devices import device_count

_STATE = struct.Struct("<QQ")


class Generator:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.state = secrets.randbits(64), 0
        """The seed, and the number of draws since."""

    def reserve(self, draws: int) -> tuple[int, int]:
        """The seed and the number of the first of `draws` draws that nobody else will get."""
        with self._lock:
            seed, first = self.state
            self.state = seed, (first + draws) % 2**64
        return seed, first


generators = tuple(Generator() for _ in range(MAX_INDEX + 1))


def _as_seed(seed: int) -> int:
    number = operator.index(seed)
    if not -(2**63) <= number < 2**64:
        raise ValueError(f"The seed {number} does not fit in 64 bits. Use a smaller one.")
    return number % 2**64


def manual_seed(seed: int) -> None:
    """Restart the current device's random numbers from the integer `seed`.

    A seed gives the same numbers on any device. They are not PyTorch's or Paddle's.

    Raises
    ------
    ValueError
        If the seed does not fit in 64 bits.
    """
    generators[current.index].state = _as_seed(seed), 0


def manual_seed_all(seed: int) -> None:
    """Restart every device's random numbers from the integer `seed`.

    A seed gives the same numbers on any device. They are not PyTorch's or Paddle's.

    Raises
    ------
    ValueError
        If the seed does not fit in 64 bits.

    Examples
    --------
    >>> gw.manual_seed(7)
    >>> first = gw.rand(3).tolist()
    >>> gw.manual_seed(7)
    >>> gw.rand(3).tolist() == first
    True
    """
    state = _as_seed(seed), 0
    for generator in generators:
        generator.state = state


def seed() -> None:
    """Give the current device an unpredictable seed, as it has at first."""
    manual_seed(secrets.randbits(64))


def seed_all() -> None:
    """Give all devices one unpredictable seed."""
    manual_seed_all(secrets.randbits(64))


def initial_seed() -> int:
    """Return the seed that the current device's random numbers started from."""
    return generators[current.index].state[0]


def get_rng_state(device: DeviceLike = "cuda") -> NDArray[np.uint8]:
    """Return the random state of `device`, by default the current one, as 16 uint8 values."""
    return np.frombuffer(_STATE.pack(*generators[cuda_index(device)].state), np.uint8).copy()


def set_rng_state(new_state: Any, device: DeviceLike = "cuda") -> None:
    """Put a device's random numbers back to an earlier state.

    Parameters
    ----------
    new_state : numpy.ndarray
        What `get_rng_state` returned.
    device : gw.Device, str or int
        By default the current device.

    Raises
    ------
    ValueError
        If the state is not 16 values of uint8.
    """
    state = np.asarray(new_state)
    if state.dtype != np.uint8 or state.shape != (_STATE.size,):
        raise ValueError(
            f"A random state is {_STATE.size} values of uint8, not {state.dtype}"
            f"{list(state.shape)}. Pass what get_rng_state() returned."
        )
    generators[cuda_index(device)].state = _STATE.unpack(state.tobytes())


def get_rng_state_all() -> list[NDArray[np.uint8]]:
    """Return a list of every device's `get_rng_state`."""
    return [get_rng_state(device) for device in range(device_count())]


def set_rng_state_all(new_states: list[Any]) -> None:
    """Restore every device's random state from `new_states`, which `get_rng_state_all` returned."""
    for device, state in enumerate(new_states):
        set_rng_state(state, device)
