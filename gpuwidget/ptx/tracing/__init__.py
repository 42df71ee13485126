"""Run a kernel with a probe on each access, barrier and branch, and judge them as they happen.

These names are all that the inspector and the debugger may import. A plain launch loads none of
this package.
"""

from gpuwidget.ptx.replay import Call
from gpuwidget.ptx.tracing.instrument import Purpose
from gpuwidget.ptx.tracing.kernel import TracedKernel, traced
from gpuwidget.ptx.tracing.moments import Unordered, find_unordered
from gpuwidget.ptx.tracing.observations import Observation
from gpuwidget.ptx.tracing.passes import RunInPasses
from gpuwidget.ptx.tracing.recording.linking import MARKERS
from gpuwidget.ptx.tracing.recording.records import MAX_ROWS, MAX_STEPS, Ending, Mark
from gpuwidget.ptx.tracing.recording_run import RecordingRun, hears_other_blocks
from gpuwidget.ptx.tracing.records import FILM_STEPS, MAX_BAD_ACCESSES, Problem, Space
from gpuwidget.ptx.tracing.regions import Region, Setting
from gpuwidget.ptx.tracing.run import Run
from gpuwidget.ptx.tracing.shadow import MAX_SHADOW_BYTES
from gpuwidget.ptx.tracing.shared_frames import Frame
from gpuwidget.ptx.tracing.sites import WINDOWS, Action, Origin, Site, Strength, Use
from gpuwidget.ptx.tracing.tagged_run import Arrival, TaggedRun
from gpuwidget.ptx.tracing.validity.planes import SET, Planes
from gpuwidget.ptx.tracing.validity.records import Place, Role
from gpuwidget.ptx.tracing.validity.search import MissedCollective, Search, UnsetUse

__all__ = [
    "FILM_STEPS",
    "MARKERS",
    "MAX_BAD_ACCESSES",
    "MAX_ROWS",
    "MAX_SHADOW_BYTES",
    "MAX_STEPS",
    "SET",
    "WINDOWS",
    "Action",
    "Arrival",
    "Call",
    "Ending",
    "Frame",
    "Mark",
    "MissedCollective",
    "Observation",
    "Origin",
    "Place",
    "Planes",
    "Problem",
    "Purpose",
    "RecordingRun",
    "Region",
    "Role",
    "Run",
    "RunInPasses",
    "Search",
    "Setting",
    "Site",
    "Space",
    "Strength",
    "TaggedRun",
    "TracedKernel",
    "Unordered",
    "UnsetUse",
    "Use",
    "find_unordered",
    "hears_other_blocks",
    "traced",
]
