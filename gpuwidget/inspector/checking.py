"""Check all the work of the virtual GPU, as it runs."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from gpuwidget import drivers, ptx
from gpuwidget.drivers.contract import DEFAULT_STREAM
from gpuwidget.drivers.virtual import (
    CheckedHostAccess,
    Child,
    Conditional,
    Copy,
    Fill,
    HostCall,
    KernelLaunch,
    Lifetime,
    Machine,
    Past,
    Position,
    VirtualDriver,
    VirtualStream,
    Work,
    children_of,
    descendants,
    join,
)
from gpuwidget.inspector import findings, launches, nonfinite, unset
from gpuwidget.inspector.dialects import Dialect
from gpuwidget.inspector.families import Family
from gpuwidget.inspector.hazards import (
    DEFAULT_STREAM_NAME,
    MAX_TOUCHES,
    Hazards,
    Operation,
    Touch,
    touches_of,
    touches_of_work,
)
from gpuwidget.inspector.report import KernelReport, Report
from gpuwidget.inspector.submitters import Submitter
from gpuwidget.inspector.supervision import Job
from gpuwidget.inspector.unset_memory import CARRYING, UnsetDownload, Validity
from gpuwidget.ptx.tracing import Action, Call, Run, Setting, TaggedRun, traced

# Never restarted, since an event may keep what it knew in an earlier check.
_submissions = itertools.count(1)


@contextlib.contextmanager
def checking(
    helpers: Iterable[Callable[[], contextlib.AbstractContextManager[object]]] = (),
) -> Iterator[Report]:
    with watching() as checker, contextlib.ExitStack() as stack:
        for helper in helpers:
            stack.enter_context(helper())
        yield checker.report


@contextlib.contextmanager
def watching() -> Iterator[Checker]:
    driver = drivers.get_driver()
    if not isinstance(driver, VirtualDriver):
        raise RuntimeError(
            "gw.check() needs the virtual GPU, and this process uses a card. Start it with "
            "GPUWIDGET_BACKEND=virtual, or use kernel.inspect[grid, block](...), which works on "
            "copies."
        )
    machine, checker = driver.machine, Checker(driver.machine)
    with machine.lock:
        if machine.watcher:
            raise RuntimeError("A gw.check() is open already. Leave it before starting another.")
        machine.watcher, plain = checker, machine.host
        plain.before(None)
        machine.host = host = CheckedHostAccess(
            machine.space, machine.pinned, machine.lock, checker
        )
        host.writers = plain.writers
    schedulers = [driver.context(device).scheduler for device in range(driver.device_count())]
    try:
        yield checker
    finally:
        with machine.lock:
            machine.watcher, machine.host = None, plain
            for stream in machine.streams:
                stream.queue.past = {}
        for scheduler in schedulers:
            scheduler.wait_for_all()
        with machine.lock:
            host.close()
    for scheduler in schedulers:
        scheduler.raise_fault()


class Checker:
    def __init__(self, machine: Machine) -> None:
        self.report = Report()
        self.touches: list[Touch] | None = None
        """Set it to a list to keep every touch of the device's."""
        self.running: list[Operation] = []
        """The kernels that have started and not ended, of those that can be cancelled."""
        self.host_visitors = 0
        """How many of the user's launches went to the host's pinned memory."""
        self.find_submitter: Callable[[], Submitter] = Submitter.here
        """Of the work that is being submitted. A whole program has its own way."""
        self._is_abandoned = False
        self._stand_in: tuple[str, Submitter] | None = None
        self._machine = machine
        self.host_past: Past = {}
        """What the host has waited for."""
        self._hearsay: Past = {}
        """What a callback or a kernel's flag may have told it is done."""
        self._lock = threading.Lock()
        self._hazards = Hazards(machine.space)
        self._validity = Validity(machine)
        self._kernels: dict[object, KernelReport] = {}

    def abandon(self) -> None:
        """Cancel the kernels that Ctrl-C would, from now on, and check no more of the rest."""
        self._is_abandoned = True

    @contextlib.contextmanager
    def standing_in(self, name: str, submitter: Submitter) -> Iterator[None]:
        """The work of this block stands for someone else's, and goes by that name."""
        self._stand_in = name, submitter
        try:
            yield
        finally:
            self._stand_in = None

    def observe(self, position: Position) -> None:
        with self._machine.lock:
            self.host_past = join(self.host_past, position.past)
            self._machine.settle()

    def host_touched(self, span: range, is_write: bool) -> None:
        with self._machine.lock:
            past, order = join(self.host_past, self._hearsay), (next(_submissions), 0)
        host = _host(self.find_submitter(), order, past)
        self._record(
            [Touch(host, Action.WRITE if is_write else Action.READ, span.start, span.stop)]
        )

    def host_changed(self, span: range, known: Past) -> None:
        if join(known, self._hearsay) == known:
            change = Touch(_host(Submitter(), (0, 0), known), Action.WRITE, span.start, span.stop)
            with self._lock:
                found = self._hazards.explain_change(change)
                self.report.hazards = findings.in_order([*self.report.hazards, *found])

    def forget_memory(self, address: int) -> None:
        with self._lock:
            self._hazards.forget(address)

    def miss_host(self) -> None:
        self._note_gap(
            "So much work was under way at once that the host's accesses to some of its pinned or "
            "managed memory were not watched."
        )

    def _note_gap(self, gap: str) -> None:
        if gap not in self.report._hazard_gaps:
            self.report._hazard_gaps.append(gap)

    def watch(
        self, stream: VirtualStream, handle: int, nodes: Sequence[Work]
    ) -> list[Callable[[VirtualStream], object]]:
        queue, number = stream.queue, next(_submissions)
        queue.past = past = {**join(queue.past, self.host_past), queue: number}
        if any(map(_may_signal, nodes)):
            self._hearsay = join(self._hearsay, past)
        alias, submitter = self._stand_in or ("", self.find_submitter())
        place = "a graph in " * (len(nodes) > 1) + _name_stream(handle, submitter)
        actions: list[Callable[[VirtualStream], object]] = []
        ancestors = []
        for index, node in enumerate(nodes):
            ancestors.append(sum({1 << parent for parent in node.dependencies}))
            for parent in node.dependencies:
                ancestors[index] |= ancestors[parent]
            label, name = (alias, alias) if alias else _name_work(node)
            is_kernel, order = node.kind == "kernel", (number, index)
            operation = Operation(
                label, name, is_kernel, submitter, place, order, queue, past, ancestors[index]
            )
            if node.captured_in is not None:
                operation = replace(operation, captured_in=submitter.stream_with(node.captured_in))
            actions.append(functools.partial(self._run, node, operation))
        return actions

    def _run(
        self, work: Work, operation: Operation, stream: VirtualStream, family: Family | None = None
    ) -> None:
        if isinstance(work, Conditional):
            for inner in work.chosen(stream):
                is_kernel = isinstance(inner, KernelLaunch)
                label, name = _name_work(inner)
                step = replace(operation, label=label, name=name, is_kernel=is_kernel)
                self._run(inner, step, stream)
            return
        if isinstance(work, KernelLaunch):
            stoppable = work.stoppable

            def should_stop() -> bool:
                return stream.should_stop(stoppable) or (stoppable and self._is_abandoned)

            if should_stop():
                return
            if not self._is_abandoned:
                self.running += [operation] * stoppable
                try:
                    self._run_family(work, operation, stream, should_stop)
                finally:
                    if stoppable:
                        self.running.remove(operation)
                return
        work.run(stream)
        if isinstance(work, Copy | Fill) and (download := self._validity.transfer(work)):
            self._add_download(download, operation)
        self._record(touches_of_work(work, operation, self._machine.space), family)
        self._drop_symptoms()

    def _add_download(self, download: UnsetDownload, operation: Operation) -> None:
        if download.blank.is_doubtful:
            self._note_gap(unset.describe_doubt(operation.submitter.tensor_at(download.first)))
            return
        with self._lock:
            found = unset.describe_download(download, operation)
            self.report.hazards = findings.in_order([*self.report.hazards, found])

    def _run_family(
        self,
        work: KernelLaunch,
        operation: Operation,
        stream: VirtualStream,
        should_stop: Callable[[], bool],
    ) -> None:
        family = Family()
        for child in descendants(self._run_kernel(work.launch, operation, should_stop, family)):
            if should_stop():
                return
            family.start(child)
            (label, name), is_kernel = _name_work(child.work), child.work.kind == "kernel"
            step = replace(operation, label=label, name=name, is_kernel=is_kernel, child=child)
            if isinstance(child.work, KernelLaunch):
                child.children = self._run_kernel(child.work.launch, step, should_stop, family)
            else:
                self._run(child.work, step, stream, family)

    def _run_kernel(
        self,
        launch: ptx.Launch,
        operation: Operation,
        should_stop: Callable[[], bool],
        family: Family,
    ) -> list[Child]:
        """The debug build runs first, on copies. Then the optimised one runs for real."""
        kernel, call, write = launch.plan.code.kernel, Call.of(launch), self._machine.on_printf
        if child := operation.child:
            call = call._replace(held_slots=child.held_slots)
        setting = Setting(False, self._validity.planes_of, maps_touches=True)
        is_users = not (kernel.signature and kernel.signature.is_builtin)
        checker = tagged = replay = None
        if is_users:
            on_copies = Setting(True, setting.planes_of)
            if checking := launches.prepare_check(kernel, call, on_copies):
                checker = Job(checking)
                checker.wait(should_stop)
                tagged = launches.follow_nonfinite(
                    kernel, checker, on_copies, lambda _: should_stop()
                )
                if self._has_news(kernel, checker, tagged, operation.submitter.dialect):
                    replay = ptx.Replay.take(kernel, call, {})
            # Children are compared with the accesses of the run that launched them.
            checks = checker is None or kernel.needs.uses_device_runtime
            run = launches.prepare_count(kernel, call, setting, write, checks)
        else:
            run = Run(traced(kernel, CARRYING), call, setting, write)
        job = Job(run)
        job.wait(should_stop)
        self._validity.keep((checker or job).run, run)
        touches, is_pinned = [*touches_of(run, operation, is_users)], self._machine.space.is_pinned
        # Our own kernels hand their prints to the host by flags, which no stream shows.
        self._record((each for each in touches if is_users or not is_pinned(each.low)), family)
        if is_users:
            self.host_visitors += any(is_pinned(each.low) for each in touches)
            self._add(kernel, checker or job, job, tagged, operation.submitter.dialect, replay)
        self._drop_symptoms()
        if job.fault:
            fault = job.fault._with_replay(replay)
            raise child.explain(fault) if child else fault
        family.add(child, run, children := children_of(run.executor))
        return children

    def _has_news(
        self, kernel: ptx.Kernel, checker: Job, tagged: TaggedRun | None, dialect: Dialect
    ) -> bool:
        """Whether the debug build shows a bug that no earlier launch has been kept for."""
        known = self._kernels.get(_key_of(kernel))
        old = {(each.kind, each.lines) for each in (known.findings if known else ())}
        found = [
            *findings.find_in(checker.run, dialect),
            *(nonfinite.find(tagged) if tagged else ()),
        ]
        return bool(checker.fault or {(each.kind, each.lines) for each in found} - old)

    def _record(self, touches: Iterable[Touch], family: Family | None = None) -> None:
        for touch in touches:
            with self._lock:
                if self.touches is not None and self._is_the_devices(touch):
                    self.touches.append(touch)
                if found := [
                    *self._hazards.add(touch),
                    *(family.races_with(touch) if family else ()),
                ]:
                    self.report.hazards = findings.in_order([*self.report.hazards, *found])
                if self._hazards.has_missed:
                    self._note_gap(
                        f"Only an allocation's last {MAX_TOUCHES:,} different uses are remembered, "
                        "and some work had not waited for earlier ones, so a hazard may be missed."
                    )

    def _is_the_devices(self, touch: Touch) -> bool:
        """Whether it is a kernel's, or moves data to or from the device's own memory."""
        operation = touch.operation
        is_copy = operation.role in ("", "pageable upload")
        return operation.is_kernel or (is_copy and not self._machine.space.is_pinned(touch.low))

    def _drop_symptoms(self) -> None:
        """Whether a read that does not wait finds its memory unset is luck, and the same bug."""
        with self._lock:
            parties = {party for hazard in self.report.hazards for party in hazard.parties}
            self.report.hazards = [
                x for x in self.report.hazards if x.kind != unset.KIND or x.kernel not in parties
            ]
            for hazard, kernel in itertools.product(self.report.hazards, self.report.kernels):
                if kernel.name in hazard.parties:
                    kernel.findings = [
                        each
                        for each in kernel.findings
                        if each.kind != unset.KIND or {*each.lines}.isdisjoint(hazard.lines)
                    ]

    def _add(
        self,
        kernel: ptx.Kernel,
        checker: Job,
        counter: Job,
        tagged: TaggedRun | None,
        dialect: Dialect,
        replay: ptx.Replay | None,
    ) -> None:
        with self._lock:
            first = self._kernels.get(key := _key_of(kernel))
            latest = launches.summarise(
                kernel, checker, counter, tagged, {}, dialect, draws=first is None
            )
            latest.findings = findings.with_replay(latest.findings, replay)
            if first is None:
                self._kernels[key] = latest
                self.report.kernels.append(latest)
                return
            first.launches += 1
            dated = (nonfinite.date(each, first.launches) for each in latest.findings)
            first.findings = findings.in_order([*first.findings, *dated])
            first.caveats = [*dict.fromkeys([*first.caveats, *latest.caveats])]
            first._flops += latest._flops
            for line, counters in latest.lines.items():
                first.lines.add(line, counters)


def _key_of(kernel: ptx.Kernel) -> object:
    return kernel.module.digest, kernel.name, kernel.parameter_sizes


def _host(submitter: Submitter, order: tuple[int, int], past: Past) -> Operation:
    # Its past is its own, since operations that share one were submitted together.
    return Operation(
        "the host", "the host", False, submitter, "", order, None, {**past}, role="host"
    )


def _may_signal(work: Work) -> bool:
    if isinstance(work, KernelLaunch):
        return work.kernel.needs.habits.signals and not work.kernel.is_builtin
    return isinstance(work, HostCall)


def _name_work(work: Work) -> tuple[str, str]:
    """By itself, and in a sentence."""
    if isinstance(work, Copy | Fill):
        phrase = f"a {work.kind} of {math.prod(work.extent)} bytes"
        return phrase, phrase
    if isinstance(work, Lifetime):
        phrase = f"a stream-ordered {work.event}"
        return phrase, phrase
    return work.label, f"`{work.label}`"


def _name_stream(handle: int, submitter: Submitter) -> str:
    if handle == DEFAULT_STREAM:
        return DEFAULT_STREAM_NAME
    if name := submitter.stream_with(handle):
        return f"stream `{name}`"
    return "an unnamed stream" if submitter.site else f"stream {handle:#x}"
