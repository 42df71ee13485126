"""How much device memory is in use, and giving back what is only cached."""

from __future__ import annotations

import dataclasses
from typing import Any

from gpuwidget import drivers
from gpuwidget.cuda import borrowed, releases, synchronization
from gpuwidget.cuda.allocator import all_allocators, get_allocator
from gpuwidget.cuda.blocks import Block, round_up
from gpuwidget.cuda.device_name import DeviceLike, cuda_index
from gpuwidget.cuda.ledger import Ledger
from gpuwidget.cuda.memory_report import summarize


def _ledger(device: DeviceLike) -> Ledger:
    # A dead graph holds on to its tensors until it is released.
    releases.run_pending()
    return get_allocator(cuda_index(device)).ledger


def mem_get_info(device: DeviceLike = None) -> tuple[int, int]:
    """Return the free and the total bytes of `device`, by default the current one.

    Cached blocks and other programs' memory count as used.
    """
    context = drivers.get_context(cuda_index(device))
    with drivers.get_driver().relaxed():
        return context.memory_info()


def memory_allocated(device: DeviceLike = None) -> int:
    """Return the bytes in live tensors on `device`, by default the current one.

    Each tensor is rounded up to a multiple of 512.

    Examples
    --------
    >>> before = gw.cuda.memory_allocated()
    >>> x = gw.empty(1000)
    >>> gw.cuda.memory_allocated() - before
    4096
    """
    return _ledger(device).statistics()["allocated_bytes"].current


def max_memory_allocated(device: DeviceLike = None) -> int:
    """Return the highest `memory_allocated` of `device` since `reset_peak_memory_stats`."""
    return _ledger(device).statistics()["allocated_bytes"].peak


def memory_reserved(device: DeviceLike = None) -> int:
    """Return the bytes taken from the driver on `device`, by default the current one.

    Those are live tensors, graphs' memory and the cache.
    """
    return _ledger(device).statistics()["reserved_bytes"].current


def max_memory_reserved(device: DeviceLike = None) -> int:
    """Return the highest `memory_reserved` of `device` since `reset_peak_memory_stats`."""
    return _ledger(device).statistics()["reserved_bytes"].peak


def reset_peak_memory_stats(device: DeviceLike = None) -> None:
    """Lower all the peaks of `device`, by default the current one, to their values now."""
    _ledger(device).reset_peaks()


def memory_stats(device: DeviceLike = None) -> dict[str, int]:
    """Return the allocator's counters for `device`, by default the current one.

    The keys are PyTorch's, such as ``allocated_bytes.all.peak`` and ``num_ooms``. There are none
    for its small and large pools.
    """
    ledger = _ledger(device)
    counters = {
        f"{name}.all.{field}": value
        for name, statistic in ledger.statistics().items()
        for field, value in dataclasses.asdict(statistic).items()
    }
    # PyTorch also counts as active what is dead but still waits for a stream. We do not.
    counters |= {
        key.replace("allocated_bytes", "active_bytes", 1): value
        for key, value in counters.items()
        if key.startswith("allocated_bytes")
    }
    counters |= {"num_alloc_retries": ledger.retries, "num_ooms": ledger.failures}
    return dict(sorted(counters.items()))


def memory_summary(device: DeviceLike = None, abbreviated: bool = False) -> str:
    """Return a table of the allocator's counters and the largest live tensors, as text.

    Parameters
    ----------
    device : gw.Device, str or int, optional
        By default the current device.
    abbreviated : bool
        Whether to leave out the tensors.
    """
    return summarize(cuda_index(device), _ledger(device), abbreviated)


def memory_snapshot() -> list[dict[str, Any]]:
    """Return every reserved segment of every device, as a list of dicts in PyTorch's form.

    Each segment holds one block. A block with a tensor in it also has ``dtype``, ``shape`` and
    ``frames``, which is the line that made it.
    """
    return [
        _describe_segment(device, block)
        for device in drivers.devices_in_use()
        for block in sorted(_ledger(device).blocks(), key=lambda block: block.pointer)
    ]


def _describe_segment(device: int, block: Block) -> dict[str, Any]:
    contents = block.contents
    inner: dict[str, Any] = {"address": block.pointer, "size": block.size, "requested_size": 0}
    if contents is None:
        waiting = block.awaited_events or block.streams
        inner |= {"state": "active_awaiting_free" if waiting else "inactive", "frames": []}
    else:
        inner |= {
            "state": "active_allocated",
            "requested_size": contents.nbytes,
            "dtype": contents.dtype.name,
            "shape": contents.shape,
            "frames": [{"filename": contents.site.file, "line": contents.site.line}],
        }
    return {
        "device": device,
        "address": block.pointer,
        "total_size": block.size,
        "allocated_size": round_up(inner["requested_size"]),
        "requested_size": inner["requested_size"],
        "graph_owned": block.pool is not None,
        "blocks": [inner],
    }


def empty_cache() -> None:
    """Give the cached device and pinned memory back to the driver.

    If there is any, this waits for its device. During a capture of ours it does nothing.
    """
    releases.run_pending()
    for allocator in all_allocators():
        allocator.empty_cache()


def ipc_collect() -> None:
    """Do the releases that were put off, without waiting for a device.

    Those are dead streams, events, graphs and modules, whose destruction had to wait for a safe
    moment, and the memory of dead tensors whose streams have since finished with it: ours goes to
    the cache, and borrowed memory back to its library. gpuwidget shares no memory between
    processes, so nothing else can be pending.
    """
    releases.run_pending()
    borrowed.return_finished()
    _collect_blocks()


def _collect_blocks() -> None:
    for allocator in all_allocators():
        allocator.collect()


synchronization.after_success.append(_collect_blocks)
