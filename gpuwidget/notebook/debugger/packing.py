"""A recording as the bytes that js/src/debugger reads."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from gpuwidget import dtypes, ptx
from gpuwidget.debugger import Recording
from gpuwidget.debugger.contents import Accesses, Contents
from gpuwidget.debugger.memory import split_key
from gpuwidget.debugger.openings import describe_bad_access
from gpuwidget.debugger.source.types import is_pointer
from gpuwidget.dtypes import DType
from gpuwidget.notebook.debugger.listing import lines_of
from gpuwidget.notebook.messages import recordings as shown
from gpuwidget.notebook.messages.values import Span

WHOLE_ARRAY_BYTES = 64 * 1024
"""Of a larger array, the page has the start and the parts that the block went to."""
MAX_KEPT_BYTES = 4 * 2**20
_PART_BYTES = 256
_MAX_BAD_STEPS = 1000


def pack(recording: Recording) -> bytes:
    packer = _Packer(recording._contents)
    text = orjson.dumps(packer.describe(recording), option=orjson.OPT_SERIALIZE_NUMPY)
    return zlib.compress(len(text).to_bytes(4) + text + packer.data, 3)


class _Packer:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self.data = bytearray()
        self._layouts: list[shown.Layout] = []

    def describe(self, recording: Recording) -> shown.RecordedBlock:
        contents, column = self._contents, self._column
        timeline, bindings, memory = contents.timeline, contents.bindings, contents.memory
        owners, bound_at = split_key(bindings.keys)
        good = Accesses._make(each[contents.accesses.offsets >= 0] for each in contents.accesses)
        step, thread, reason, offset = recording._opening
        return {
            "name": recording.name,
            "grid": recording.grid_shape,
            "block": recording.block_shape,
            "number": recording.block,
            "isCut": recording.is_cut,
            "notes": recording.notes,
            "output": recording.output,
            "opening": {"step": step, "thread": thread, "reason": reason, "offset": offset},
            "lines": lines_of(contents),
            "statements": [
                {
                    "function": s.function,
                    "lines": (s.lines.start, s.lines.stop),
                    "visible": self._newest_first(s.visible),
                }
                for s in contents.marks.statements
            ],
            "places": [(caller, statement) for caller, statement in timeline.places],
            "layouts": self._layouts,
            "variables": [*self._variables()],
            "arrays": [
                {
                    "name": each.name,
                    "space": each.space,
                    "address": str(each.address),
                    "offset": each.offset,
                    "layout": self._layout(each.element),
                    "shape": each.shape,
                }
                for each in contents.arrays
            ],
            "localBytes": memory.local_bytes,
            "localWindow": str(ptx.LOCAL_WINDOW),
            "initial": [*self._initial(np.concatenate([[offset], bindings.offsets, good.offsets]))],
            "steps": {
                "places": column(timeline.place),
                "warps": column(timeline.warp),
                "masks": column(timeline.mask),
                "resumes": column(timeline.resumes),
                "isBarrier": column(timeline.is_barrier),
            },
            "bindings": {
                "owners": column(owners),
                "steps": column(bound_at),
                "offsets": column(bindings.offsets),
                "since": column(bindings.since),
            },
            "writes": [
                {
                    "nbytes": each.nbytes,
                    "offsets": column(split_key(each.keys)[0]),
                    "steps": column(split_key(each.keys)[1]),
                    "threads": column(each.threads),
                    "values": self._planes(each.values),
                }
                for each in memory.writes
            ],
            "accesses": {
                "steps": column(good.steps),
                "threads": column(good.threads),
                "offsets": column(good.offsets),
                "sizes": column(good.sizes),
                "isWrite": column(good.is_write),
            },
            "badAccesses": [*self._bad_accesses(recording)],
        }

    def _newest_first(self, variables: tuple[int, ...]) -> tuple[int, ...]:
        """Those change most, so they are the ones to keep in view."""
        return (*sorted(variables, key=lambda at: -self._contents.marks.variables[at].statement),)

    def _keep(self, data: NDArray[np.uint8]) -> Span:
        self.data += data.tobytes()
        return len(self.data) - data.size, len(self.data)

    def _planes(self, numbers: NDArray[Any]) -> Span:
        return self._keep(numbers.astype("<u4").view(np.uint8).reshape(-1, 4).T)

    def _column(self, numbers: NDArray[Any]) -> shown.Column:
        return self._planes(np.diff(numbers.astype(np.int64), prepend=0))

    def _layout(self, dtype: DType) -> int:
        found: shown.Layout = {"kind": "bytes", "nbytes": dtype.itemsize}
        if dtype.shape:
            element = self._layout(np.dtype((dtype.base, dtype.shape[1:])))
            found |= {"kind": "array", "element": element}
        elif dtype.fields:
            members = [
                (name, at, self._layout(each)) for name, (each, at, *_) in dtype.fields.items()
            ]
            found |= {"kind": "struct", "members": members}
        elif dtype.name in dtypes.BY_NAME:
            found["kind"] = "pointer" if is_pointer(dtype) else dtype.name
        self._layouts += [found] * (found not in self._layouts)
        return self._layouts.index(found)

    def _variables(self) -> Iterator[shown.RecordedVariable]:
        contents = self._contents
        arrays = {(each.declared_name, each.offset) for each in contents.arrays}
        for number, (variable, caller, kind) in enumerate(contents.bindings.instances):
            name, _, is_reference, _ = contents.marks.variables[variable]
            yield {
                "variable": variable,
                "caller": caller,
                "name": name,
                "type": kind.name + " &" * (is_reference and name != "*this"),
                "layout": self._layout(kind.layout),
                "isArray": not is_reference
                and (name, contents.bindings.first_offset(number)) in arrays,
            }

    def _initial(self, met: NDArray[np.int64]) -> Iterator[tuple[int, Span]]:
        """`met` has the offsets that matter most first."""
        starts = (
            each.offset + np.arange(0, min(each.nbytes, WHOLE_ARRAY_BYTES), _PART_BYTES)
            for each in self._contents.arrays
        )
        met = np.concatenate([*starts, met[met >= self._contents.memory.local_end]])
        parts, firsts = np.unique(met // _PART_BYTES, return_index=True)
        parts = parts[np.argsort(firsts)[: MAX_KEPT_BYTES // (2 * _PART_BYTES)]]
        # An element may lie across the edge of a part.
        parts = np.concatenate([parts, parts + 1])
        for zone in self._contents.memory.zones:
            if zone.initial is None:
                continue
            first, stop = zone.offset // _PART_BYTES, (zone.offset + zone.nbytes) // _PART_BYTES + 1
            is_kept = np.full(stop - first, zone.nbytes <= WHOLE_ARRAY_BYTES)
            is_kept[parts[(parts >= first) & (parts < stop)] - first] = True
            edges = np.flatnonzero(np.diff(is_kept, prepend=False, append=False)) + first
            for start, end in (
                np.maximum(edges * _PART_BYTES - zone.offset, 0).reshape(-1, 2).tolist()
            ):
                yield zone.offset + start, self._keep(zone.initial[start:end])

    def _bad_accesses(self, recording: Recording) -> Iterator[shown.BadAccess]:
        accesses, opening = self._contents.accesses, recording._opening
        bad = np.flatnonzero(accesses.offsets < 0)
        steps = accesses.steps[bad]
        for step in sorted({*np.unique(steps)[:_MAX_BAD_STEPS].tolist(), opening.step}):
            if (rows := bad[slice(*np.searchsorted(steps, [step, step + 1]))]).size:
                row = rows[np.argmax(accesses.threads[rows] == opening.thread)]
                text = describe_bad_access(self._contents, row, recording.block_shape)
                yield {
                    "step": step,
                    "threads": np.unique(accesses.threads[rows]).tolist(),
                    "text": text,
                }
