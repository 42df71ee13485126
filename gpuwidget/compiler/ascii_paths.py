"""On Windows, NVRTC opens no path that has a letter outside ASCII, as a user's name often does."""

from __future__ import annotations

import ctypes
import os
import re
import sys
from pathlib import Path

from gpuwidget.compiler.expansion import in_ascii

_LONGEST_PATH = 2**15
_INCLUDED = re.compile(r'(?<=#include ")[^"]+')
_NOT_OPENED = re.compile(r'cannot open [\w ]+ "(.*)"')


class AsciiPaths:
    """Spells paths with Windows's short names, and puts the real ones back in what NVRTC wrote."""

    def __init__(self) -> None:
        self._real: dict[str, str] = {}
        self._unreachable: list[str] = []

    def spell(self, path: str | Path) -> str:
        if sys.platform != "win32" or str(path).isascii() or not Path(path).is_absolute():
            return str(path)
        if (path := Path(path)) == path.parent:
            return str(path)
        name = path.name if path.name.isascii() else _short_name(path)
        if not name and path.exists():
            self._unreachable.append(str(path))
        alias = str(Path(self.spell(path.parent), name or in_ascii(path.name)))
        self._real[alias] = str(path)
        return alias

    def spell_includes(self, code: str) -> str:
        return _INCLUDED.sub(lambda path: self.spell(path[0]), code)

    def restore(self, text: str) -> str:
        return self._replace(text, self._real | self._quoted())

    def restore_in_ptx(self, image: bytes) -> bytes:
        if not self._real:
            return image
        in_octal = {
            alias: "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in os.fsencode(real))
            for alias, real in self._quoted().items()
        }
        return self._replace(image.decode("latin-1"), in_octal).encode("latin-1")

    def explain(self, log: str) -> str:
        missing = _NOT_OPENED.findall(log) if sys.platform == "win32" else []
        culprits = [*(name for name in missing if not name.isascii()), *self._unreachable]
        if not (missing and culprits):
            return self.restore(log)
        return (
            f"{self.restore(log)}\nOn Windows, NVRTC cannot open {culprits[0]}, since that name "
            "is not ASCII. Rename it, or use Clang: gw.configure(compiler='clang')."
        )

    def _quoted(self) -> dict[str, str]:
        return {a.replace("\\", "\\\\"): b.replace("\\", "\\\\") for a, b in self._real.items()}

    @staticmethod
    def _replace(text: str, table: dict[str, str]) -> str:
        aliases = "|".join(map(re.escape, sorted(table, key=len, reverse=True)))
        return re.sub(aliases, lambda found: table[found[0]], text) if table else text


def _short_name(path: Path) -> str:
    """Empty if it has none in ASCII."""
    short = ctypes.create_unicode_buffer(_LONGEST_PATH)
    if sys.platform == "win32":
        ctypes.windll.kernel32.GetShortPathNameW(str(path), short, len(short))
    name = Path(short.value).name
    return name if name.isascii() else ""
