"""The PTX in what a caller loads: text, a CUBIN, or a fat binary."""

from __future__ import annotations

import ctypes
import io
import re
import struct

from gpuwidget.errors import CudaError, Status
from gpuwidget.libraries.code import Unit

_PTX = re.compile(rb"\.version \d+\.\d+\s+\.target sm_(\d+)[^\0]*")
_ELF_TABLES = struct.Struct("<32x2Q6x4H")
_ELF_FLAGS = struct.Struct("<8xB39xI")
# As in the toolkit's fatbinary_section.h: a wrapper points to a header that gives its own size
# and that of what follows.
_WRAPPER_MAGIC, _FAT_MAGIC = b"\xb1\x43\x62\x46", b"\x50\xed\x55\xba"
_WRAPPER, _FAT_HEADER = struct.Struct("8xQ"), struct.Struct("6xHQ")


def embedded_ptx(image: bytes) -> str:
    """The PTX in an object file or a fat binary that was built without compression."""
    found = _PTX.search(image)
    return found[0].decode(errors="replace") if found else ""


def wraps_plain_ptx(wrapper: int) -> bool:
    """As in what Clang builds. nvcc's wrapper points to a fat binary."""
    magic, (inside,) = ctypes.string_at(wrapper, 4), _WRAPPER.unpack(ctypes.string_at(wrapper, 16))
    return magic == _WRAPPER_MAGIC and ctypes.string_at(inside, 4) != _FAT_MAGIC


def image_at(address: int) -> bytes:
    def unpack(layout: struct.Struct) -> tuple[int, ...]:
        return layout.unpack(ctypes.string_at(address, layout.size))

    magic = ctypes.string_at(address, 4)
    if magic == _WRAPPER_MAGIC:
        return image_at(*unpack(_WRAPPER))
    if magic == _FAT_MAGIC:
        return ctypes.string_at(address, sum(unpack(_FAT_HEADER)))
    if magic == b"\x7fELF":
        programs, sections, *sizes = unpack(_ELF_TABLES)
        end = max(programs + sizes[0] * sizes[1], sections + sizes[2] * sizes[3])
        return ctypes.string_at(address, end)
    return ctypes.string_at(address)


def architecture_of(cubin: bytes) -> int:
    """Such as 80. Version 8 of the ABI moved it up a byte."""
    version, flags = _ELF_FLAGS.unpack_from(cubin)
    return int(flags >> 8 * (version >= 8)) & 0xFF


def check_fits(image: bytes, capability: int) -> None:
    """Refuse what a card of that compute capability would."""
    if image.startswith(b"\x7fELF"):
        built_for = architecture_of(image)
        if built_for // 10 != capability // 10 or built_for > capability:
            problem = f"The CUBIN is for sm_{built_for}. Build it for sm_{capability}."
            raise CudaError(Status.NO_BINARY_FOR_GPU, problem)
    elif (found := _PTX.search(image)) is None:
        if image.startswith(_FAT_MAGIC):
            problem = "The fat binary has no readable PTX. Build it with --no-compress and PTX."
            raise CudaError(Status.NO_BINARY_FOR_GPU, problem)
        raise CudaError(Status.INVALID_IMAGE, "The image is not PTX, a CUBIN or a fat binary.")
    elif int(found[1]) > capability:
        problem = f"The PTX is for sm_{int(found[1])}. Build it for compute_{capability}."
        raise CudaError(Status.INVALID_PTX, problem)


def unit_of(image: bytes) -> Unit:
    """Machine code is never read. A CUBIN with line information carries the PTX that made it."""
    if not image.startswith(b"\x7fELF"):
        return Unit(embedded_ptx(image))
    from elftools.elf.elffile import ELFFile

    sections = list(ELFFile(io.BytesIO(image)).iter_sections())
    texts = [each.data() for each in sections if each.name.startswith(".nv_debug_ptx_txt")]
    if not texts and any(each.name.startswith(".text") for each in sections):
        raise CudaError(
            Status.NO_BINARY_FOR_GPU,
            "The virtual GPU runs PTX, and this CUBIN holds none. Build it with -lineinfo, or load "
            "its PTX instead.",
        )
    ptx = b"".join(texts[:1]).replace(b"\0", b"\n").decode(errors="replace")
    return Unit(ptx)
