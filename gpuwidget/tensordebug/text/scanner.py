"""Number the lines of a log and hand each to the writer that printed it."""

from __future__ import annotations

from collections import deque

from gpuwidget.tensordebug.record import parsed_record
from gpuwidget.tensordebug.text.clean_runs import read_clean_run
from gpuwidget.tensordebug.text.counters import Counters
from gpuwidget.tensordebug.text.gaps import advice_for, is_omission
from gpuwidget.tensordebug.text.headers import DTYPE, FIELD, FIELDS, SHAPE, STAGES, may_have_header
from gpuwidget.tensordebug.text.interleaving import Source
from gpuwidget.tensordebug.text.names import TAG
from gpuwidget.tensordebug.text.outbox import Outbox
from gpuwidget.tensordebug.text.prefixes import (
    MAX_PREFIX_LENGTH,
    Key,
    key_of,
    leading_words,
    rank_of,
)
from gpuwidget.tensordebug.text.problems import Problem

MAX_SOURCES = 16384

_BULK_LENGTH = 4096


class Scanner:
    """Sorts lines by their prefix. What they amount to appears in the outbox."""

    reads_clean_runs = True
    """The tests turn this off, to compare with reading line by line."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._line = 1
        self._sources: dict[Key, Source] = {}
        # Those with a header since lines were last left out, in order.
        self._begun: dict[Source, None] = {}
        self._longest_key = 0
        self._counters = Counters()
        # Prefixes seen on two lines of one record, which shows them to be more than stray text.
        self._proven: set[Key] = set()
        self._unproven: deque[Source] = deque(maxlen=64)
        # How the current line starts, for what follows a carriage return or a cut in it.
        self._lead: str | None = None
        self._last_taker: Source | None = None

    def scan(self, block: str) -> None:
        """Read a block from `BlockSplitter`."""
        self._counters.study(block)
        start = 0
        if self._lead is not None:
            start = block.find("\n") + 1
            if not start:
                self._scan_broken_line(block)
                return
            self._scan_broken_line(block[: start - 1])
            self._end_line()
        end = block.rfind("\n") + 1
        has_header = may_have_header(block)
        may_be_clean = has_header and self.reads_clean_runs and "\r" not in block
        while start < end:
            # Up to the next header there are only rows and other output.
            tag = block.find(TAG, start, end) if has_header else -1
            stop = end if tag < 0 else block.rfind("\n", start, tag) + 1
            if stop > start:
                self._scan_plain_lines(block[start:stop])
                start = stop
            if tag >= 0 and may_be_clean and not self._sources:
                may_be_clean, start = False, end - len(self._take_clean_run(block[start:end]))
            elif tag >= 0:
                stop = block.index("\n", tag)
                self._scan_line(block[start:stop])
                start = stop + 1
        if end < len(block):
            self._scan_broken_line(block[end:])

    def finish(self, last_line: str) -> None:
        """End the log with a line that has no newline."""
        self._scan_broken_line(last_line)
        _, tag, field = last_line.rpartition(TAG)
        if tag and not self._sources and any(f.startswith(field.strip()) for f in FIELDS):
            self._outbox.ready.append(Problem(self._line, "a record is cut short in its header"))
        for source in self._sources.values():
            source.cut_short("the log ends")
        self._outbox.release()
        self._sources.clear()
        self._begun.clear()
        self._lead = None

    def _take_clean_run(self, text: str) -> str:
        """Gives the text that is left."""
        if (run := read_clean_run(text, self._line)) is None:
            return text
        count, send = self._outbox.count, self._outbox.send
        for array, name, line in run.records:
            send(parsed_record(array, name, line, count(name, None)))
        self._line = run.next_line
        self._prove(())
        return run.rest

    def _scan_plain_lines(self, text: str) -> None:
        if not self._sources:
            self._line += text.count("\n")
            return
        if len(text) > _BULK_LENGTH and not self._longest_key:
            draft, end = self._sources[()].draft, text.rfind("],\n") + 3
            if draft and end > _BULK_LENGTH and (count := draft.add_rows(text[:end], self._line)):
                self._line += count
                text = text[end:]
        for line in text.split("\n")[:-1]:
            self._scan_line(line)

    def _scan_line(self, text: str) -> None:
        if "\r" in text:
            self._scan_broken_line(text)
            self._end_line()
        else:
            self._route(text, "")
            self._line += 1

    def _end_line(self) -> None:
        self._lead = None
        self._line += 1

    def _scan_broken_line(self, text: str) -> None:
        """Read a line with carriage returns in it, or a part of a long one."""
        first, *redrawn = text.split("\r") if "\r" in text else [text]
        if self._lead is None:
            self._lead = "" if TAG in first else first[:MAX_PREFIX_LENGTH]
            self._route(first, "")
        elif may_have_header(first):
            self._route(first, self._lead)
        elif self._last_taker is not None:
            self._hand_over(self._last_taker, first)
        for part in redrawn:
            self._route(part, self._lead)

    def _route(self, text: str, lead: str) -> None:
        self._last_taker = None
        if may_have_header(text) and self._route_headers(text, lead):
            return
        if not self._longest_key:
            source = self._sources.get(())
        else:
            source, end = self._source_starting(text)
            if lead and not end:
                source, _ = self._source_starting(lead)
            if not end and is_omission(text.strip()):
                self._lose_lines(text.strip())
            text = text[end:]
        if source is not None:
            self._hand_over(source, text)

    def _lose_lines(self, notice: str) -> None:
        """A notice with no prefix comes from whatever showed the log, and holds for all writers."""
        for source in self._begun:
            source.lose_lines(notice, self._line)
        self._begun.clear()

    def _hand_over(self, source: Source, text: str) -> None:
        self._last_taker = source
        if text := text.strip():
            source.add_line(text, self._line)
            self._drop_if_idle(source)

    def _source_starting(self, text: str) -> tuple[Source | None, int]:
        """The source with the longest prefix that starts `text`, and where that prefix ends."""
        words, ends = leading_words(text, self._longest_key)
        words = self._counters.mask(words)
        for count in range(len(words), -1, -1):
            if source := self._sources.get(words[:count]):
                return source, ends[count]
        return None, 0

    def _route_headers(self, text: str, lead: str) -> bool:
        prefix, *parts = text.split(TAG)
        prefix = prefix[:MAX_PREFIX_LENGTH]
        source, is_whole = None, False
        for number, part in enumerate(parts, 1):
            if field := FIELD.match(part):
                stage = STAGES[field[1]]
                if source is not None and not (is_whole and source.awaits(stage)):
                    cause = f"another header follows on the same line{advice_for(parts[0])}"
                    source.cut_short(cause, inside_line=True)
                source = source or self._source_of_header(stage, prefix, lead)
                # A value that runs into another tag may have lost its end. With a space between
                # them, the lines were only joined, as some chat programs do.
                is_whole = number == len(parts) or part[-1].isspace()
                value = part[field.end() :].strip() + ("" if is_whole else TAG)
                source.add_header(stage, value, self._line, prefix or (lead if source.key else ""))
        if source is None:
            return False
        self._last_taker = source
        self._begun[source] = None
        self._drop_if_idle(source)
        return True

    def _source_of_header(self, stage: int, prefix: str, lead: str) -> Source:
        key = self._counters.mask(key_of(prefix))
        if lead and not key:
            key = self._key_in_lead(key_of(lead), stage)
        source = self._sources.get(key)
        if source is not None and source.awaits(stage):
            self._prove(key)
            return source
        if key not in self._proven and (earlier := self._source_before_stray_text(key, stage)):
            return earlier

        if source is None:
            source = self._open(key)
        if self._unproven and stage in (DTYPE, SHAPE):
            self._adopt_first_lines(source, stage)
        if source.draft is None and key and key not in self._proven:
            self._unproven.append(source)
        return source

    def _key_in_lead(self, lead: Key, stage: int) -> Key:
        """A launcher's prefix stands only before the first carriage return of a line."""
        for key in _shortenings(lead):
            if key in self._proven:
                return key
        is_stray = any(other.awaits(stage) and other.key != lead for other in self._unproven)
        return () if is_stray else lead

    def _source_before_stray_text(self, key: Key, stage: int) -> Source | None:
        """The source that awaits this header, if its prefix is here followed by other text."""
        for shorter in _shortenings(key):
            source = self._sources.get(shorter)
            if source and source.awaits(stage) and rank_of(shorter) == rank_of(key):
                return source
        return None

    def _adopt_first_lines(self, source: Source, stage: int) -> None:
        """Find the record's first line, where other text came between the prefix and the tag."""
        length = len(source.key)
        for other in list(self._unproven):
            if other.draft is None or other.key in self._proven:
                self._unproven.remove(other)
            elif other is not source and other.awaits(stage) and other.key[:length] == source.key:
                self._unproven.remove(other)
                source.adopt(other, self._line)
                self._prove(source.key)
                self._drop_if_idle(other)

    def _prove(self, key: Key) -> None:
        if len(self._proven) > MAX_SOURCES:
            self._proven.clear()
        self._proven.add(key)

    def _open(self, key: Key) -> Source:
        if len(self._sources) >= MAX_SOURCES:
            oldest = self._sources.pop(next(iter(self._sources)))
            self._begun.pop(oldest, None)
            oldest.cut_short(f"more than {MAX_SOURCES:,} prefixes have a record under way")
        source = self._sources[key] = Source(key, self._outbox, self._counters)
        self._longest_key = max(self._longest_key, len(key))
        return source

    def _drop_if_idle(self, source: Source) -> None:
        if source.is_idle and self._sources.get(source.key) is source:
            del self._sources[source.key]
            self._begun.pop(source, None)
            if not self._sources or (len(self._sources) == 1 and () in self._sources):
                self._longest_key = 0


def _shortenings(key: Key) -> list[Key]:
    return [key[:length] for length in range(len(key), -1, -1)]
