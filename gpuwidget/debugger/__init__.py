"""Record one block of a launch, statement by statement, and answer questions about any moment."""

from gpuwidget.debugger.recorder import MAX_BYTES, record, record_at, record_writer
from gpuwidget.debugger.recording import Recording
from gpuwidget.debugger.steps import Step, Write

__all__ = ["MAX_BYTES", "Recording", "Step", "Write", "record", "record_at", "record_writer"]
