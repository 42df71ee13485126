"""One traced run of a grid, on one core, so that it is the same every time."""

from __future__ import annotations

import ctypes
import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuwidget.ptx import address_space as spaces
from gpuwidget.ptx.device_runtime import Moment
from gpuwidget.ptx.kernel import Launch
from gpuwidget.ptx.native.ir import LANES
from gpuwidget.ptx.replay import Call
from gpuwidget.ptx.running.executor import Executor
from gpuwidget.ptx.tracing import records
from gpuwidget.ptx.tracing.barrier_check import check_barrier
from gpuwidget.ptx.tracing.kernel import TracedKernel
from gpuwidget.ptx.tracing.native import runtime
from gpuwidget.ptx.tracing.native.clocks import CLOCK_BYTES
from gpuwidget.ptx.tracing.observations import Observation, Tallies
from gpuwidget.ptx.tracing.probes import HIDDEN_BYTES
from gpuwidget.ptx.tracing.records import BlockState, Problem, Request, Space, WarpState
from gpuwidget.ptx.tracing.regions import Region, Regions, Setting
from gpuwidget.ptx.tracing.shadow import Budget
from gpuwidget.ptx.tracing.shared_frames import Frame, take_frame
from gpuwidget.ptx.tracing.sites import WINDOWS, Action, Site, Strength, Use
from gpuwidget.ptx.tracing.validity import native as validity
from gpuwidget.ptx.tracing.validity.planes import Planes
from gpuwidget.ptx.tracing.validity.records import Role
from gpuwidget.ptx.tracing.validity.search import Search

_ASK = ctypes.CFUNCTYPE(None, *[ctypes.c_uint64] * 5)
_SINK_BYTES = 64


class _OneCore(Executor):
    def __init__(self, write: Callable[[bytes], None]) -> None:
        super().__init__(write)
        self.trace = records.Trace()
        """Of the run in progress."""

    def _moment(self, lane: int) -> Moment | None:
        """A probe has just found the calling warp, and moved time on."""
        if not (trace := self.trace).tracks:
            return None
        block, warp = BlockState.from_address(trace.block), WarpState.from_address(trace.warp)
        thread = (block.number - 1 << trace.thread_bits) + trace.warp_index * LANES + lane
        seen = [max(each, warp.synced) for each in warp.lane_synced[lane * LANES :][:LANES]]
        return Moment(thread, trace.time, block.barrier, seen)

    def _recruit(self, launch: Launch) -> None:
        """The probes' records are not safe to share."""


class Run:
    puts_off_reads = True
    """The tests turn this off, for a checker that looks at every read to compare with."""

    def __init__(
        self, kernel: TracedKernel, call: Call, setting: Setting, write: Callable[[bytes], None]
    ) -> None:
        """`write` gets the text of ``printf``. Compiles the kernel for the shape of its block."""
        self.kernel, self.call = kernel, call
        self.sites, self.segments = kernel.probed.sites, kernel.probed.segments
        self.executor = _OneCore(write)
        self.frames: list[Frame] = []
        self.is_complete = False
        self.blocks, self.threads = math.prod(call.grid), math.prod(call.block)
        self.thread_bits = (max(self.threads, LANES) - 1).bit_length()
        self._warps = -(-self.threads // LANES)
        self._trace = trace = records.Trace(threads=self.threads, thread_bits=self.thread_bits)
        hidden = struct.pack("2Q", self._entry_address(), ctypes.addressof(trace))
        assert len(hidden) == HIDDEN_BYTES
        arguments = kernel.with_hidden(call.arguments, hidden)
        self._launch = kernel.prepare(*call[:3], arguments, call.is_cooperative)
        grid, checks = self._launch.plan.grid, kernel.purpose.checks
        stamps = records.Stamps.fitting(len(self.sites), self.blocks << self.thread_bits)
        trace.site_bits, trace.time_shift, trace.last_time = *stamps, stamps.last_time
        memory, budget = kernel.module.memory, Budget(stamps, setting.only_pages)
        aims = checks, kernel.probed.shading is not None
        self.regions = Regions(memory, grid, kernel.argument_bytes, setting, *aims, budget)
        self.traffic = np.zeros((len(self.sites), 2), records.Traffic)
        self.segment_counts = np.zeros(len(self.segments), records.SegmentCounts)
        self._films = np.zeros(records.FILMS, records.Film)
        self.observations: list[Observation] = []
        self.search: Search | None = None
        """For unset values and missing lanes, once the run has begun."""
        self._error: BaseException | None = None

    @property
    def films(self) -> NDArray[Any]:
        return self._films[: self._trace.film_count]

    @property
    def has_lost_track(self) -> bool:
        """Whether the launch had more blocks, barriers and fences than stamps can number."""
        return self.kernel.purpose.checks and not self._trace.tracks

    @property
    def has_unsearched_memory(self) -> bool:
        """Whether a race could have gone unseen for want of room to remember accesses."""
        return bool(self.regions.broken_pages())

    @property
    def has_given_up(self) -> bool:
        return bool(self._trace.bad_accesses > records.MAX_BAD_ACCESSES)

    @property
    def may_have_stored_nonfinite(self) -> bool:
        """Not if it used unset memory, whose leftovers overflow by chance."""
        uses = self.search.uses() if self.search else ()
        return bool(self._trace.sighted) and all(x.source.role is not Role.READ for x in uses)

    def execute(self) -> None:
        """Raises `KernelFault` for what the probes cannot step over, such as a failed assert."""
        trace, count = self._trace, len(self.sites)
        residents = min(self._launch.plan.grid.residents, self.blocks)
        trace.block_bytes = ctypes.sizeof(BlockState) + self._warps * ctypes.sizeof(WarpState)
        held: dict[str, Any] = {}
        for name, nbytes in {
            "regions": spaces.NUMBERS * 8,
            "blocks": residents * trace.block_bytes,
            "locations": CLOCK_BYTES << records.LOCATION_BITS,
            "quiet_reads": records.QUIET_READS * ctypes.sizeof(records.QuietRead),
            "zeros": _SINK_BYTES,
            "dump": _SINK_BYTES,
        }.items():
            held[name], address = spaces.reserve(nbytes or 8)
            is_sink = name in ("zeros", "dump")
            setattr(trace, name, self.regions.map(address, nbytes) if is_sink else address)
        self._tallies = Tallies(self.sites)
        trace.tallies = self._tallies.address
        sites = (records.SiteRecord * count)(*map(self._record_of, self.sites))
        ask = _ASK(self._answer)
        trace.ask = ctypes.cast(ask, ctypes.c_void_p).value
        trace.sites, trace.site_count = ctypes.addressof(sites), count
        trace.traffic, trace.films = self.traffic.ctypes.data, self._films.ctypes.data
        trace.segments = self.segment_counts.ctypes.data
        trace.tracks, trace.has_fences = self.kernel.purpose.checks, self.kernel.probed.has_fences
        # A copy can still be writing after a barrier, and resident blocks take turns.
        is_simple = residents == 1 and not any(site.is_async for site in self.sites)
        trace.may_put_off = self.puts_off_reads and is_simple
        trace.may_glance = self.puts_off_reads and residents == 1
        last = records.SAMPLED_BLOCKS - 1
        trace.samples[:] = [(self.blocks - 1) * n // last for n in range(last + 1)]
        if shading := self.kernel.probed.shading:
            entry = runtime.entry_address(self.kernel.module.compiler, validity.write)
            self.search = Search(
                shading, self._launch.plan.grid, residents, entry, self.thread_bits
            )
            trace.validity = ctypes.addressof(self.search.ledger)
        try:
            self.executor.trace = trace
            self.is_complete = self.executor.run(self._launch, self.call.held_slots)
        finally:
            self.regions.close()
            self.observations = self._tallies.observations()
            del self._tallies
        if self._error:
            raise self._error

    def stop(self) -> None:
        self._trace.halt = 1
        self.executor.stop()

    def _entry_address(self) -> int:
        return runtime.entry_address(self.kernel.module.compiler, runtime.write)

    def _record_of(self, site: Site) -> records.SiteRecord:
        is_strong = site.strength is not Strength.PLAIN
        record = records.SiteRecord(
            site.nbytes,
            site.action,
            is_strong=is_strong,
            is_scoped=site.strength is Strength.BLOCK_ATOMIC,
            observes=is_strong and site.action is not Action.WRITE and site.use is not Use.NONE,
            is_opaque=site.is_opaque,
            is_async=site.is_async,
            is_texel=site.is_texel,
            is_counted=self.kernel.purpose.counts and not (site.is_constant or site.is_texel),
        )
        if site.origin and site.origin.space in WINDOWS:
            record.has_bounds, record.start = True, WINDOWS[site.origin.space] + site.origin.start
            record.is_shared = site.origin.space == "shared"
            record.size = site.origin.nbytes or self.call.shared_bytes
        return record

    # What the probes ask

    def _answer(self, number: int, *words: int) -> None:
        """Called by native code, which no exception may reach."""
        try:
            self._serve(Request(number), *words)
        except BaseException as error:
            self._error = self._error or error
            self._trace.halt = 1

    def _serve(self, request: Request, *words: int) -> None:
        trace, regions, (first, second, third, fourth) = self._trace, self.regions, words
        match request:
            case Request.REGION:
                is_shared = second == trace.block + BlockState.shared.offset
                region = regions.new_shared() if is_shared else regions.find(first)
                ctypes.c_uint64.from_address(second).value = ctypes.addressof(region.record)
            case Request.PAGE:
                shadow = regions.all[first].shadow
                assert shadow
                shadow.provide(second, third)
                if regions.all[first].space is Space.SHARED:
                    regions.all[first].record.coarsest_cell = shadow.coarsest_grain
            case Request.COPY:
                regions.make_copy(regions.all[first])
            case Request.PLANES:
                regions.all[first].give(Planes(regions.all[first].nbytes, is_set=True))
            case Request.EXAMPLE:
                self._tallies.keep_example(first, second, third, fourth, self._region_at)
            case Request.BARRIER:
                check_barrier(trace, self._tallies)
                take_frame(trace, regions, self.sites[self._block.place].line, self.frames)
            case Request.FINISHED:
                take_frame(trace, regions, 0, self.frames)
            case Request.MALLOC:
                for lane in _lanes(first):
                    trace.addresses[lane] = regions.allocate(trace.addresses[lane])
            case Request.FREE:
                for lane in _lanes(first):
                    if (pointer := trace.addresses[lane]) and not regions.free(pointer):
                        self._tallies.note(
                            Problem.BAD_FREE, second, 0, third + lane, 0, 1, address=pointer
                        )

    @property
    def _block(self) -> BlockState:
        return BlockState.from_address(self._trace.block)

    def _region_at(self, address: int) -> Region:
        is_shared = (address ^ spaces.SHARED_WINDOW) >> spaces.WINDOW_BITS == 0
        return self.regions.shared_by(self._block) if is_shared else self.regions.find(address)


def _lanes(mask: int) -> list[int]:
    return [lane for lane in range(LANES) if mask >> lane & 1]
