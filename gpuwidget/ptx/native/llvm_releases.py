"""What differs between llvmlite 0.44, which Colab's Numba pins, and the later releases."""

from __future__ import annotations

from typing import Any

from llvmlite import binding as llvm

_IS_LLVM_15 = llvm.llvm_version_info[0] == 15
_LATEST_TRIED = 22


def splat(constant: str, lanes: int) -> str:
    """A vector with that typed constant in every lane."""
    return f"<{', '.join([constant] * lanes)}>" if _IS_LLVM_15 else f"splat ({constant})"


def bound_register_allocation() -> None:
    """Left alone, it can take a minute over a few hundred branches. Small kernels are unchanged."""
    # An option that LLVM does not know ends the process, so later releases go without.
    if llvm.llvm_version_info[0] <= _LATEST_TRIED:
        for option in ("-huge-size-for-split=100", "-grow-region-complexity-budget=1000"):
            llvm.set_option("gpuwidget", option)


def create_context() -> Any:
    if _IS_LLVM_15:
        # The public switch for opaque pointers is the whole process's, and would break Numba.
        return llvm.ContextRef(llvm.ffi.lib.LLVMPY_ContextCreate(True))
    return llvm.create_context()


def tidy(module: Any, machine: Any) -> None:
    """NVRTC has optimised the program. What is left is to tidy up after our own lowering."""
    if _IS_LLVM_15:
        # Only the old pass manager has SROA there.
        with llvm.create_module_pass_manager() as passes:
            passes.add_sroa_pass()
            passes.run(module)
    options = llvm.create_pipeline_tuning_options(speed_level=1)
    with (
        llvm.create_new_module_pass_manager() as passes,
        options,
        llvm.create_pass_builder(machine, options) as builder,
    ):
        if not _IS_LLVM_15:
            passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, builder)
