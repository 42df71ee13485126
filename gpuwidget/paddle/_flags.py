"""Paddle's flags. Those here are accepted and remembered, but none changes what gpuwidget does."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

_values: dict[str, Any] = {
    # There is one allocator, which grows as needed and is always safe across streams.
    "FLAGS_allocator_strategy": "auto_growth",
    "FLAGS_use_stream_safe_cuda_allocator": True,
    "FLAGS_use_cuda_malloc_async_allocator": False,
    "FLAGS_fraction_of_gpu_memory_to_use": 0.92,
    "FLAGS_eager_delete_tensor_gb": 0.0,
    # Neither cuDNN nor NCCL is used.
    "FLAGS_cudnn_deterministic": False,
    "FLAGS_cudnn_exhaustive_search": False,
    "FLAGS_sync_nccl_allreduce": True,
}


def set_flags(flags: Mapping[str, Any]) -> None:
    """Remember the values in the dict `flags`. No flag changes what gpuwidget does.

    Raises
    ------
    ValueError
        If a flag is unknown. The message names those that are known, or the nearest.
    TypeError
        If it is not given a dict.
    """
    if not isinstance(flags, Mapping):
        raise TypeError(f"set_flags takes a dict of names and values, not {flags!r}.")
    _check_known(flags)
    _values.update(flags)


def get_flags(flags: str | Iterable[str]) -> dict[str, Any]:
    """Return a dict of the values of `flags`, which is one name or several.

    Raises
    ------
    ValueError
        If a flag is unknown.

    Examples
    --------
    >>> import gpuwidget.paddle as paddle
    >>> paddle.get_flags("FLAGS_allocator_strategy")
    {'FLAGS_allocator_strategy': 'auto_growth'}
    """
    names = [flags] if isinstance(flags, str) else [*flags]
    _check_known(names)
    return {name: _values[name] for name in names}


def _check_known(names: Iterable[str]) -> None:
    for name in names:
        if name not in _values:
            close = difflib.get_close_matches(str(name), _values, 1, 0.85)
            remedy = f"Did you mean {close[0]}?" if close else f"Use one of {', '.join(_values)}."
            raise ValueError(f"{name!r} is not a flag that gpuwidget.paddle knows. {remedy}")
