"""An inspector's report, ready to draw. The widget and the static form read nothing else."""

from typing import Annotated, Any, Literal, TypeAlias, TypedDict

from numpy.typing import NDArray

from gpuwidget.notebook.messages.recordings import RecordingTraits
from gpuwidget.notebook.messages.values import Span, Values

ReportTab: TypeAlias = Literal["source", "arrays", "access", "divergence", "shared", "model"]

Numbers: TypeAlias = Annotated[NDArray[Any], "number[]"]
"""One for each element. They travel as `PackedNumbers`."""


class PackedNumbers(TypedDict):
    differences: list[int]
    """Between neighbours, which compress far better."""


class ReportTraits(RecordingTraits):
    tab: ReportTab
    _reports: bytes
    """`Reports`, as deflated JSON."""


class Remark(TypedDict):
    kind: str
    severity: str
    lines: tuple[int, ...]
    problem: str
    fix: str
    finding: int | None
    """What to ask for, if the debugger can open it."""


class ReportNote(TypedDict):
    text: str
    tab: ReportTab | None
    """The only one that shows it, or None for all."""


class CounterColumn(TypedDict):
    title: str
    meaning: str
    picture: str
    """The one that explains it, if any."""


class SourceRow(TypedDict):
    line: int
    text: str
    cells: list[str]
    wasteful: list[bool]
    tags: list[str]
    """The kinds of its remarks."""
    severity: str | None


class Palette(TypedDict):
    """Threads come in groups of `len(lightnesses)`, which take the hues in turn."""

    hues: list[int]
    saturation: float
    lightnesses: list[float]


class Flag(TypedDict):
    """For the elements that were touched `minCount` times or more."""

    label: str
    color: str
    minCount: int


class ThreadLegend(TypedDict):
    palette: Palette
    threadLabel: str
    emptyLabel: str
    flag: Flag | None


Role: TypeAlias = Literal["writer", "reader"]


class Touches(TypedDict):
    """An array's writes, or its reads."""

    threads: Numbers
    """The last to touch each element, counted across the grid. -1 is none."""
    counts: Numbers
    caption: str


class ArrayMap(TypedDict):
    name: str
    width: int
    """The elements in a row, or 0 for a vector."""
    columns: int
    """The elements in a row of its picture, where there is room."""
    indices: Numbers
    isKnown: Numbers
    writer: Touches
    reader: Touches
    facts: dict[str, str]
    """By title, its length and the ranges that were touched."""


class BankWord(TypedDict):
    bank: int
    wavefront: int
    isConflict: bool
    lanes: list[int]
    label: str


class WarpRequest(TypedDict):
    line: int
    space: str
    action: str
    variable: str
    block: int
    warp: int
    nbytes: int
    addresses: tuple[int | None, ...]
    elements: tuple[str, ...]
    cost: int
    costText: str
    verdict: str
    """It follows `costText`."""
    isWasteful: bool
    interest: tuple[float, float]
    """The greatest is shown first."""
    legend: tuple[str, str]
    """For the useful part of its picture, and for the wasted part."""
    sectors: list[Span]
    """Of a request to global memory: the bytes that it fetches, in order."""
    words: list[BankWord]
    """Of a request to shared memory."""


class WarpStep(TypedDict):
    line: int
    code: str
    isActive: list[bool]
    """For each lane."""
    diverges: bool


class Divergence(TypedDict):
    line: int
    block: int
    warp: int
    steps: list[WarpStep]
    caveat: str


class SharedValues(Values):
    base64: str


class SharedArray(TypedDict):
    name: str
    shape: tuple[int, ...]
    columns: int
    values: SharedValues | None
    isSet: Numbers
    writer: Numbers
    reader: Numbers


class Frame(TypedDict):
    block: int
    line: int
    isCutShort: bool
    """Whether the block had later barriers, which were not kept."""
    arrays: list[SharedArray]


class Model(TypedDict):
    gpu: str
    summary: str
    occupancy: str
    """As a percentage."""
    limits: dict[str, int]
    limiter: str | None
    """Null when the multiprocessor is full."""
    warps: int
    warpsPerBlock: int
    maxWarps: int
    registers: int | None
    sharedBytes: int
    intensity: float
    bound: str
    rate: float
    peak: float
    lacks: tuple[str, ...]
    bandwidth: float


class Kernel(TypedDict):
    name: str
    launch: str
    summary: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    remarks: list[Remark]
    notes: list[ReportNote]
    totals: dict[str, float]
    columns: list[CounterColumn]
    rows: list[SourceRow]
    arrays: list[ArrayMap]
    writerLegend: ThreadLegend
    readerLegend: ThreadLegend
    requests: list[WarpRequest]
    divergences: list[Divergence]
    frames: list[Frame]
    sharedLegend: ThreadLegend
    models: list[Model]


class Report(TypedDict):
    letter: str
    """It tells two reports apart, and is empty for one alone."""
    summary: str
    severity: str
    """That of its worst finding, or "none"."""
    hazards: list[Remark]
    hazardSummary: str
    totals: dict[str, float]
    kernels: list[Kernel]
    output: str


class Reports(TypedDict):
    tabs: list[tuple[ReportTab, str]]
    """With their titles."""
    reports: list[Report]
