"""A debugger's recording. Its *offsets* are those of gpuwidget/debugger/memory.py."""

from typing import Literal, NotRequired, TypeAlias, TypedDict

from gpuwidget.notebook.messages.values import Span

Column: TypeAlias = Span
"""32-bit numbers, as the differences between neighbours: all the lowest bytes, then the next."""


class RecordingTraits(TypedDict):
    _still_id: str
    _recording: bytes
    """Deflated: the length of a `RecordedBlock`'s JSON, that JSON, and the bytes of its spans."""


class DebuggerTraits(RecordingTraits):
    step: int
    thread: int


class RecordRequest(TypedDict):
    """The kernel answers by changing `_recording`, and then with a `RecordReply`."""

    type: Literal["record"]
    block: NotRequired[tuple[int, ...]]
    finding: NotRequired[int]


class RecordReply(TypedDict):
    type: Literal["recorded"]
    error: str


class Layout(TypedDict):
    kind: str
    """A dtype's name, or "pointer", "struct", "array" or "bytes"."""
    nbytes: int
    members: NotRequired[list[tuple[str, int, int]]]
    """The name, the offset and the layout's index."""
    element: NotRequired[int]


class RecordedLine(TypedDict):
    number: int
    """Counted through all the files."""
    line: int
    file: str
    text: str


class RecordedStatement(TypedDict):
    function: str
    lines: Span
    visible: tuple[int, ...]


class RecordedVariable(TypedDict):
    """In the calls from one place."""

    variable: int
    caller: int
    name: str
    type: str
    layout: int
    isArray: bool
    """Whether it is shown among the arrays."""


class RecordedArray(TypedDict):
    name: str
    space: str
    address: str
    offset: int
    layout: int
    shape: tuple[int, ...]


class BadAccess(TypedDict):
    step: int
    threads: list[int]
    text: str


class WriteColumns(TypedDict):
    nbytes: int
    offsets: Column
    steps: Column
    threads: Column
    values: Span
    """As a `Column`, but not differences."""


class StepColumns(TypedDict):
    places: Column
    warps: Column
    masks: Column
    resumes: Column
    isBarrier: Column


class BindingColumns(TypedDict):
    owners: Column
    """The variable's index times 1024, plus the thread."""
    steps: Column
    offsets: Column
    since: Column


class AccessColumns(TypedDict):
    steps: Column
    threads: Column
    offsets: Column
    sizes: Column
    isWrite: Column


class RecordedOpening(TypedDict):
    step: int
    thread: int
    reason: str
    offset: int


class RecordedBlock(TypedDict):
    name: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    number: int
    isCut: bool
    notes: list[str]
    output: str
    opening: RecordedOpening
    lines: list[RecordedLine]
    statements: list[RecordedStatement]
    places: list[tuple[int, int]]
    """The caller's place, or -1, and the statement."""
    layouts: list[Layout]
    variables: list[RecordedVariable]
    arrays: list[RecordedArray]
    localBytes: int
    localWindow: str
    initial: list[tuple[int, Span]]
    """The parts of memory that are kept as they were at the start, by offset."""
    steps: StepColumns
    bindings: BindingColumns
    writes: list[WriteColumns]
    accesses: AccessColumns
    badAccesses: list[BadAccess]
