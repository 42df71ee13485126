"""A kernel, its native code for each shape of block, and its launches."""

from __future__ import annotations

import array
import bisect
import ctypes
import functools
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from gpuwidget.assembly.syntax import PtxFunction, Special, align
from gpuwidget.compiler import multiprocessors
from gpuwidget.compiler.signature import Parameter, Signature
from gpuwidget.errors import CudaError, Status
from gpuwidget.ptx.address_space import Constant
from gpuwidget.ptx.analysis.habits import Habits, habits_of
from gpuwidget.ptx.analysis.indexing import Geometry
from gpuwidget.ptx.analysis.meetings import meetings_in
from gpuwidget.ptx.cores import usable_cores
from gpuwidget.ptx.instructions import check
from gpuwidget.ptx.linker import Program
from gpuwidget.ptx.loaded import LoadedPtx
from gpuwidget.ptx.lowering.context import Site
from gpuwidget.ptx.native.ir import LANES
from gpuwidget.ptx.native.records import CACHE_LINE, GRID_TAIL, RESERVED_SHARED_BYTES, Block, Grid
from gpuwidget.ptx.stack import stack_bytes
from gpuwidget.ptx.warp_function import Facts, lower

MAX_THREADS = 1024
MAX_RESIDENT_BLOCKS = 4096
_MAX_RESIDENT_BYTES = 2**31
MAX_LOCAL_BYTES = 512 * 1024

Dim3: TypeAlias = tuple[int, int, int]


class Code:
    """A kernel's machine code for one shape of block."""

    def __init__(self, kernel: Kernel, block: Dim3, entry: bytes) -> None:
        description, _, image = entry.partition(b"\n")
        self.kernel, self.block = kernel, block
        self.facts = Facts(*json.loads(description))
        self.library = kernel.module.compiler.load_kernel(image)
        self.root_offsets = array.array("Q", self.facts.root_offsets)

    def site(self, number: int) -> Site:
        return Site(*self.facts.sites[number])


class Plan(NamedTuple):
    """All that launches with the same block and shared memory have in common."""

    code: Code
    grid: Grid
    head: bytes
    arena_bytes: int
    """What one host thread needs for its resident blocks."""
    work: Callable[[int, bytes], int]


class Launch(NamedTuple):
    """A grid that is ready to run, any number of times."""

    plan: Plan
    record: bytes
    """The `Grid`, and then the arguments."""
    blocks: int
    is_cooperative: bool

    @property
    def arguments(self) -> bytes:
        return self.record[ctypes.sizeof(Grid) :]


class Needs(NamedTuple):
    """What a kernel needs, whatever the shape of its block."""

    static_shared_bytes: int
    dynamic_shared_start: int
    uses_reserved_shared: bool
    syncs_grid: bool
    local_bytes: int
    has_stack: bool
    variables: list[str]
    instructions: int
    uses_device_runtime: bool
    kernels: list[str]
    habits: Habits


class Kernel:
    def __init__(
        self, module: LoadedPtx, function: PtxFunction, signature: Signature | None
    ) -> None:
        self.module, self.signature, self._function = module, signature, function
        self.symbol = function.name
        self.name = signature.name if signature else function.name
        parameters = function.parameter_layout()
        self.parameter_offsets = tuple(parameter.start for parameter in parameters)
        self.parameter_sizes = tuple(parameter.nbytes for parameter in function.parameters)
        self.parameter_bytes = sum((*self.parameter_offsets[-1:], *self.parameter_sizes[-1:]))
        self.max_threads_per_block = min(MAX_THREADS, function.max_threads or MAX_THREADS)

        self._key = f"{module.digest} {function.name}"
        with module.refusing(self.name):
            *needs, habits = json.loads(module.compiler.cached(self._key, self._find_needs))
            self.needs = Needs._make([*needs, Habits(*habits)])
            # A graph may outlive the module, so the variables' memory lives as long as the kernel.
            self.placements = [module.variables.place(name) for name in self.needs.variables]
        self.static_shared_bytes = self.needs.static_shared_bytes
        self.is_builtin = bool(signature and signature.is_builtin)
        self.has_launch_bounds = function.max_threads is not None
        self.registers = 0
        """What a card gives each thread, where someone has found that out."""
        for name, (pointer, memory) in zip(self.needs.variables, self.placements, strict=True):
            variable = module.ptx.variable(name)
            if self.needs.habits.takes_constants_address and variable and variable.space == "const":
                module.memory.exposed_constants[pointer] = Constant(name, memory)
        entries = ((pointer, memory.ctypes.data) for pointer, memory in self.placements)
        self._variable_table = array.array("Q", [word for entry in entries for word in entry])
        self._lock = threading.Lock()
        self._codes: dict[Dim3, Code] = {}
        self._plans: dict[tuple[Dim3, int, int], Plan] = {}

    def prepare(
        self,
        grid: Dim3,
        block: Dim3,
        shared_bytes: int,
        arguments: bytes,
        cooperative: bool = False,
    ) -> Launch:
        """The sizes must be within a device's limits. The first use of a block's shape compiles."""
        if len(arguments) != self.parameter_bytes:
            raise ValueError(
                f"{self.name} takes {self.parameter_bytes} argument bytes, not {len(arguments)}."
            )
        sizes = block, shared_bytes, self.module.memory.stack_limit
        plan = self._plans.get(sizes) or self._plan(*sizes)
        blocks = grid[0] * grid[1] * grid[2]
        if cooperative and plan.code.facts.polls and blocks > plan.grid.residents:
            raise CudaError(
                Status.COOPERATIVE_LAUNCH_TOO_LARGE,
                f"{self.name} was launched with {blocks} blocks, but only {plan.grid.residents} "
                "can be resident at once. Use fewer, and loop in the kernel.",
            )
        head = plan.head
        if (
            plan.code.facts.polls
            and not cooperative
            and blocks > multiprocessors.A100_MULTIPROCESSORS
        ):
            head = self._with_a_cards_room(plan, blocks)
        return Launch(plan, head + GRID_TAIL.pack(*grid, blocks) + arguments, blocks, cooperative)

    def resident_blocks(self, threads: int, shared_bytes: int) -> int:
        """How many fit one multiprocessor of an A100."""
        nbytes = shared_bytes + self.static_shared_bytes
        limits = multiprocessors.blocks_by(multiprocessors.A100, threads, self.registers, nbytes)
        return min(limits.values())

    def room_on_a_card(self, plan: Plan) -> int:
        """How many blocks an A100 holds at once."""
        each = self.resident_blocks(plan.grid.threads, plan.grid.dynamic_shared_bytes)
        return multiprocessors.A100_MULTIPROCESSORS * max(each, 1)

    def _with_a_cards_room(self, plan: Plan, blocks: int) -> bytes:
        """Blocks that wait for more others than a card holds at once must wait in vain here too."""
        if blocks <= (room := self.room_on_a_card(plan)):
            return plan.head
        grid = Grid.from_buffer_copy(plan.grid)
        grid.residents = min(grid.residents, max(room // usable_cores(), 1))
        return bytes(grid)[: -GRID_TAIL.size]

    def parameter_at(self, offset: int) -> str:
        """As a message names the argument that those bytes belong to."""
        index = bisect.bisect(self.parameter_offsets, offset) - 1
        named = self.signature.parameters[index].name if self.signature else ""
        return f"`{named}`" if named else f"its argument {index + 1}"

    def element_bytes_at(self, offset: int) -> int:
        """Of what a pointer among the arguments points to; 1 if that is unknown."""
        parameters = self.signature.parameters if self.signature else ()
        pointees = (each.pointee for each in parameters if each.offset == offset)
        return next((each.itemsize for each in pointees if each is not None), 1)

    def may_store_through(self, offset: int) -> bool:
        """Of a pointer among the arguments. Where the code does not show, its type is trusted."""
        habits, parameters = self.needs.habits, self.signature.parameters if self.signature else ()
        return offset in habits.stores_to or (
            habits.stores_anywhere
            and not any(each.points_to_const for each in parameters if each.offset == offset)
        )

    @functools.cached_property
    def pointer_offsets(self) -> list[int]:
        """Among the arguments. Without their types, any of a pointer's size may be one."""

        def within(parameters: Sequence[Parameter], start: int) -> Iterator[int]:
            for each in parameters:
                at = start + each.offset
                yield from [at] if each.is_pointer else within(each.fields, at)

        if self.signature:
            return [*within(self.signature.parameters, 0)]
        places = zip(self.parameter_offsets, self.parameter_sizes, strict=True)
        return [offset for offset, size in places if size == 8]

    @functools.cached_property
    def meetings(self) -> list[list[int]]:
        """The offsets of arguments that it may compare with each other, or with `IN_MEMORY`."""

        def find() -> bytes:
            return json.dumps(meetings_in(self._program.instructions)).encode()

        return list(json.loads(self.module.compiler.cached(f"{self._key} meetings", find)))

    @functools.cached_property
    def _program(self) -> Program:
        program = Program(self.module.ptx, self._function)
        for instruction in program.instructions:
            check(instruction)
        return program

    def _find_needs(self) -> bytes:
        program = self._program
        if program.local_bytes > MAX_LOCAL_BYTES:
            raise CudaError(
                Status.LAUNCH_OUT_OF_RESOURCES,
                f"{self.name} needs {program.local_bytes} bytes of local memory for each thread, "
                f"and the limit is {MAX_LOCAL_BYTES}. Move its arrays to global memory.",
            )
        sources = (source for instruction in program.instructions for source in instruction.sources)
        specials = {source.name for source in sources if isinstance(source, Special)}
        needs = Needs(
            program.static_shared_bytes,
            program.dynamic_shared_start,
            any(name.startswith("%reserved_smem") for name in specials),
            "%envreg1" in specials,
            program.local_bytes,
            program.has_stack,
            program.variables,
            len(program.instructions),
            any("device_call" in instruction.modifiers for instruction in program.instructions),
            program.kernels,
            habits_of(program.instructions),
        )
        return json.dumps(needs).encode()

    def _compile(self, block: Dim3) -> bytes:
        compiler = self.module.compiler
        with self.module.refusing(self.name):
            text, facts = lower(self._program, Geometry(block), compiler.target)
        return json.dumps(facts).encode() + b"\n" + compiler.compile(text)

    def _plan(self, block: Dim3, shared_bytes: int, stack_limit: int) -> Plan:
        with self._lock:
            if block not in self._codes:
                key = f"{self._key} {block}"
                entry = self.module.compiler.cached(key, lambda: self._compile(block))
                self._codes[block] = Code(self, block, entry)
        code, needs, memory = self._codes[block], self.needs, self.module.memory
        facts, geometry = code.facts, Geometry(block)
        shared_end = RESERVED_SHARED_BYTES + needs.static_shared_bytes
        if shared_bytes:
            shared_end = needs.dynamic_shared_start + shared_bytes
        warps_offset = align(ctypes.sizeof(Block) + shared_end, CACHE_LINE)
        locals_offset = align(facts.saved_end, CACHE_LINE)
        local_bytes = needs.local_bytes + stack_bytes(stack_limit) * needs.has_stack
        warp_bytes = locals_offset + LANES * local_bytes
        block_bytes = warps_offset + warp_bytes * (geometry.warps if facts.parks else 1)
        residents = (
            min(MAX_RESIDENT_BLOCKS, _MAX_RESIDENT_BYTES // block_bytes) if facts.polls else 1
        )
        grid = Grid(
            code=code.library["kernel"],
            threads=geometry.threads,
            warps=geometry.warps,
            suspends=facts.suspends,
            residents=max(residents, 1),
            cost=facts.instructions * geometry.warps,
            shared_start=0 if needs.uses_reserved_shared else RESERVED_SHARED_BYTES,
            shared_end=shared_end,
            dynamic_shared_bytes=shared_bytes,
            block_bytes=block_bytes,
            warps_offset=warps_offset,
            warp_bytes=warp_bytes,
            locals_offset=locals_offset,
            local_bytes=local_bytes,
            parameter_bytes=self.parameter_bytes,
            root_offsets=code.root_offsets.buffer_info()[0],
            root_count=len(code.root_offsets),
            variables=self._variable_table.buffer_info()[0],
            table=memory.table_address,
            host_ranges=memory.host_ranges_address,
            textures=memory.textures.address,
        )
        head = bytes(grid)[: -GRID_TAIL.size]
        plan = Plan(code, grid, head, grid.residents * block_bytes, self.module.compiler.work)
        self._plans[block, shared_bytes, stack_limit] = plan
        return plan
