"""Changes to the text of LLVM's IR, between Clang's front end and its code generator."""

from __future__ import annotations


def prepared_for_debugging(code: str) -> str:
    return code
