"""What gpuwidget asks of a compiler."""

from __future__ import annotations

import abc
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True)
class Binary:
    """PTX or a CUBIN, the symbol of each name expression, and the compiler's warnings."""

    image: bytes
    symbols: dict[str, str]
    log: str


class RejectedSource(Exception):
    """The compiler refused the source or an option; the message is its log."""


class Job(NamedTuple):
    code: str
    path: Path
    """Where the code is taken to be. No such file exists."""
    architecture: str
    flags: Sequence[str]
    """As NVRTC spells them."""
    first_headers: Sequence[str]
    folders: Sequence[Path]
    """The user's own, which come before the libraries'."""
    last_folder: Path
    is_bare: bool
    """Whether the libraries are left out."""
    named_headers: Mapping[str, str]
    """Texts that take the place of whatever else has these names."""
    scratch: Path


class Toolchain(abc.ABC):
    """Each paragraph of a log is one message, which starts as in ``file(3): error: ...``."""

    makes_cubins: bool
    """If not, a build for a card is PTX, which the card's driver assembles."""

    @abc.abstractmethod
    def describe(self) -> str:
        """Its name and release."""

    @abc.abstractmethod
    def architectures(self) -> tuple[int, ...]:
        """The compute capabilities that it builds for, such as 75 for sm_75."""

    @abc.abstractmethod
    def identity(self) -> str:
        """Changes with the compiler and with its libraries' headers."""

    @abc.abstractmethod
    def library_folders(self) -> Sequence[Path]:
        """Those whose headers are not the user's."""

    @abc.abstractmethod
    def stand_ins(self) -> Mapping[str, str]:
        """The text of each header that is in none of those folders."""

    @abc.abstractmethod
    def compile(self, job: Job, expressions: Sequence[str]) -> Binary:
        """Raises `RejectedSource`."""

    @abc.abstractmethod
    def preprocess(self, job: Job) -> tuple[str, str]:
        """The text and the log. A missing header is logged, and does not end the reading."""


def stand_ins_folder(scratch: Path) -> Path:
    return scratch / "gpuwidget-stand-ins"
