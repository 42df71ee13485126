"""What elf.py writes for Linux, as LLVM's IR that Clang builds for any system."""

from __future__ import annotations

from collections.abc import Sequence

from gpuwidget.libraries.elf import ENDED, ENDED_TEXT, NAMES, TABLE

# A thunk with no prototype passes on every register, and leaves the stack as it is.
_THUNK = """define dllexport void @{name}(...) "thunk" nounwind {{
  %to = load ptr, ptr getelementptr (ptr, ptr @{table}, i64 {index})
  musttail call void (...) %to(...)
  ret void
}}
"""


def library_ir(functions: Sequence[str]) -> str:
    return "\n".join(
        [
            f"@{TABLE} = dllexport global [{len(functions)} x ptr] zeroinitializer",
            f"@{NAMES} = dllexport constant {_text(' '.join(functions))}",
            f"@ended = private constant {_text('driver shutting down')}",
            f"define dllexport i32 @{ENDED}() nounwind {{ ret i32 4 }}",
            f"define dllexport ptr @{ENDED_TEXT}() nounwind {{ ret ptr @ended }}",
            *(_THUNK.format(name=name, table=TABLE, index=at) for at, name in enumerate(functions)),
        ]
    )


def _text(text: str) -> str:
    return f'[{len(text) + 1} x i8] c"{text}\\00"'
