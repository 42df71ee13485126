"""The notebook's input box as a program's keyboard."""

from __future__ import annotations

import contextlib
import os
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from IPython.display import DisplayHandle

_END_OF_INPUT = b"\x04"
_TYPED_END = "^D"
_HINT = f"(Ctrl-D, or typing {_TYPED_END}, ends the input) "
# A terminal holds 4,095 bytes of an unfinished line. Ctrl-D inside a line passes them on.
_PIECE_BYTES = 4000
# The numbers by which /proc names read() and readv().
_READS = ("0", "19") if platform.machine() == "x86_64" else ("63", "65")
# JupyterLab's box ignores Ctrl-D, so this types its spelling and presses Enter.
_CTRL_D_SCRIPT = f"""
queueMicrotask(() => {{
  element.closest?.(".jp-OutputArea")?.addEventListener("keydown", (event) => {{
    const box = event.target;
    if (!event.ctrlKey || event.key !== "d" || !box.matches(".jp-Stdin-input")) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    box.value += "{_TYPED_END}";
    box.dispatchEvent(new KeyboardEvent("keydown", {{ key: "Enter", bubbles: true }}));
  }}, true);
}});
"""


class Keyboard:
    """`terminal` is our end of it, and `device` the number of the program's end."""

    def __init__(self, terminal: int, device: int | None, pid: int) -> None:
        self._terminal, self._device, self._process = terminal, device, Path(f"/proc/{pid}")
        self._unsent = bytearray()
        self._has_ended = False
        self._script: Any = None
        self._lines = 0
        self.typed = bytearray()

    def type_ahead(self) -> bool:
        """Send what the terminal has room for. False if nothing was sent."""
        with contextlib.suppress(OSError):
            if self._unsent:
                del self._unsent[: os.write(self._terminal, self._unsent)]
                return True
        return False

    def serve(self) -> None:
        """If the program is waiting for a line, get it one, or tell it that no more will come."""
        if self._unsent:
            return
        if not (self._process / "syscall").exists():  # This system never tells.
            self._unsent += _END_OF_INPUT
        elif any(self._readers(self._process)):
            line = b"" if self._has_ended else self._ask()
            self.typed += line
            pieces = [line[at : at + _PIECE_BYTES] for at in range(0, len(line), _PIECE_BYTES)]
            self._unsent += _END_OF_INPUT.join(pieces) or _END_OF_INPUT

    def close(self) -> None:
        if self._script:
            self._script.update({}, raw=True)

    def _ask(self) -> bytes:
        if not self._script:
            self._script = DisplayHandle()  # type: ignore[no-untyped-call, unused-ignore]
            self._script.display({"application/javascript": _CTRL_D_SCRIPT}, raw=True)
        self._lines += 1
        try:
            # Most programs want one line, and their own prompt is best left alone.
            line = input(_HINT if self._lines == 2 else "")
        except (EOFError, NotImplementedError, OSError):
            line = _TYPED_END
        if line.endswith(_TYPED_END):
            self._has_ended, line = True, line.removesuffix(_TYPED_END)
        is_empty = self._has_ended and not line
        return b"" if is_empty else f"{line}\n".encode(errors="replace").replace(_END_OF_INPUT, b"")

    def _readers(self, process: Path) -> Iterator[Path]:
        """The threads, of the program or its children, that wait to read the terminal."""
        # A thread can end, and a descriptor be closed, at any time.
        with contextlib.suppress(OSError):
            for thread in (process / "task").iterdir():
                call, *arguments = (thread / "syscall").read_text().split()
                if call in _READS:
                    file = process / "fd" / str(int(arguments[0], 16))
                    if file.is_char_device() and file.stat().st_rdev == self._device:
                        yield thread
                with contextlib.suppress(OSError):
                    for child in (thread / "children").read_text().split():
                        yield from self._readers(process.with_name(child))
