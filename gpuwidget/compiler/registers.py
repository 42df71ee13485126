"""How many registers NVIDIA's assembler gave each thread of a kernel.

The count is read from the CUBIN. The assembler's log has it too, but NVRTC leaves that out of a
build that comes from its own cache.
"""

from __future__ import annotations

import io
import struct

from gpuwidget.compiler.build import build
from gpuwidget.compiler.signature import Signature
from gpuwidget.compiler.toolchains import TOOLCHAINS
from gpuwidget.errors import CompileError

# An attribute begins with its format, its kind and a number, which for EIFMT_SVAL is the size of
# the value that follows.
_ATTRIBUTE = struct.Struct("<BBH")
_EIFMT_SVAL, _EIATTR_REGCOUNT = 0x04, 0x2F


def count_registers(signature: Signature | None, architecture: str) -> int | None:
    """None if the kernel does not build for that architecture, or its compiler has no assembler."""
    if signature is None or signature.recipe is None:
        return None
    source, instances = signature.recipe
    if not TOOLCHAINS[source.compiler].makes_cubins:
        return None
    try:
        binary = build(source, architecture, expressions=instances)
    except CompileError:
        return None
    return registers_in(binary.image).get(signature.symbol)


def cubin_in(image: bytes) -> bytes:
    """It and what follows it, in a CUBIN or a fat binary that is not compressed; else nothing."""
    return image[at:] if (at := image.find(b"\x7fELF\2")) >= 0 else b""


def registers_in(cubin: bytes) -> dict[str, int]:
    """By the functions' symbols."""
    from elftools.elf.elffile import ELFFile

    elf = ELFFile(io.BytesIO(cubin))
    symbols, section = (elf.get_section_by_name(name) for name in (".symtab", ".nv.info"))
    attributes = io.BytesIO(section.data() if section else b"")
    counts = {}
    while header := attributes.read(_ATTRIBUTE.size):
        form, kind, size = _ATTRIBUTE.unpack(header)
        value = attributes.read(size if form == _EIFMT_SVAL else 0)
        if kind == _EIATTR_REGCOUNT:
            symbol, count = struct.unpack("<II", value)
            counts[symbols.get_symbol(symbol).name] = count
    return counts
