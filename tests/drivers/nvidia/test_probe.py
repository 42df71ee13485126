"""Machines where the card does not work, as `gw.backend()` and `gpuwidget doctor` tell of them."""

import os

import pytest

from gpuwidget.compiler import nvrtc
from gpuwidget.compiler.toolchains import TOOLCHAINS
from gpuwidget.drivers.nvidia.probe import CardUnusable, choose_architecture

DIAGNOSE = """
    import os, sys, warnings
    from gpuwidget.cli import main
    os.environ["COLUMNS"] = "1000"
    os.environ["GPUWIDGET_BACKEND"] = "cuda"
    try:
        gw.ones(1)
    except gw.CudaError as error:
        print("raised", error.code, error.detail)
    os.environ["GPUWIDGET_BACKEND"] = "auto"
    print("status", main(["doctor"]))
"""
TOO_OLD = (nvrtc.version()[0] - 1) * 1000 + 80


def hide(folder, *libraries):
    """The loader stops at the first file of a library's name, though it be empty."""
    for name in libraries:
        (folder / name).touch()
    return {"LD_LIBRARY_PATH": f"{folder}{os.pathsep}{os.environ['LD_LIBRARY_PATH']}"}


@pytest.mark.stand_in_only
@pytest.mark.parametrize(
    ("settings", "code", "cause", "remedy", "is_problem"),
    [
        ({"CUDA_VISIBLE_DEVICES": ""}, 100, "CUDA_VISIBLE_DEVICES is ''", "Unset it", True),
        ({"STAND_IN_CARDS": ""}, 100, "sees no card", "nvidia-smi", False),
        ({"STAND_IN_CARDS": "80,37"}, 801, "card 1 is sm_37", "CUDA_VISIBLE_DEVICES", True),
        ({"STAND_IN_INIT_STATUS": "803"}, 803, "error 803", "restart the machine", True),
        ({"STAND_IN_INIT_STATUS": "3"}, 3, "forked", "'spawn'", True),
        ({"STAND_IN_INIT_STATUS": "34"}, 100, "stub", "LD_LIBRARY_PATH", None),
        ({"STAND_IN_CONTEXT_STATUS": "46"}, 46, "cuda:0 could not be opened", "nvidia-smi", True),
        (
            {"STAND_IN_DRIVER_VERSION": str(TOO_OLD)},
            35,
            f"supports CUDA {TOO_OLD // 1000}.8, but the compiler is NVRTC",
            "cu12" if TOO_OLD // 1000 == 12 else "Update the driver",
            True,
        ),
    ],
    ids=["hidden", "none", "old card", "mismatch", "forked", "stub", "busy", "old driver"],
)
def test_each_cause_comes_with_its_remedy(run_script, settings, code, cause, remedy, is_problem):
    raised, _, report = run_script(DIAGNOSE, **settings).stdout.partition("\n")
    assert raised.startswith(f"raised {code} ")
    for message in (raised, report):
        assert cause in message
        assert remedy in message
    if is_problem is not None:
        assert ("PROBLEM" in report, report.endswith("status 1\n")) == (is_problem, is_problem)


@pytest.mark.stand_in_only
def test_without_a_driver_the_virtual_gpu_is_used(run_script, tmp_path):
    raised, _, report = run_script(DIAGNOSE, **hide(tmp_path, "libcuda.so.1")).stdout.partition(
        "\n"
    )
    for message in (raised, report):
        assert "libcuda) was not found" in message
        assert "install its driver" in message
    assert "GPUWIDGET_BACKEND=virtual" in raised
    assert "Back end   virtual" in report.replace("PROBLEM: ", "")
    assert "ran correctly" in report


@pytest.mark.stand_in_only
@pytest.mark.parametrize(
    ("module", "words"),
    [("driver", "pip install cuda-bindings"), ("nvrtc", "NVRTC did not load")],
)
def test_a_missing_package_is_named(run_script, module, words):
    prelude = f"\n    import sys; sys.modules['cuda.bindings.{module}'] = None"
    raised, _, report = run_script(prelude + DIAGNOSE).stdout.partition("\n")
    assert words in raised
    assert words in report


@pytest.mark.stand_in_only
def test_auto_warns_of_a_card_that_it_cannot_use(run_script):
    result = run_script("print(gw.backend())", GPUWIDGET_BACKEND="auto", CUDA_VISIBLE_DEVICES="")
    assert result.stdout == "virtual\n"
    assert "RuntimeWarning: Using the virtual GPU" in result.stderr
    assert "CUDA_VISIBLE_DEVICES is ''" in result.stderr


@pytest.mark.stand_in_only
def test_without_nvml_the_card_works_and_its_readings_are_unknown(run_script, tmp_path):
    script = f"{DIAGNOSE}\n    print(gw.cuda.temperature(), gw.cuda.utilization())"
    result = run_script(script, **hide(tmp_path, "libnvidia-ml.so.1"))
    assert result.stdout.endswith("status 1\nNone None\n")
    assert "ran correctly" in result.stdout
    for message in (result.stdout, result.stderr):
        assert message.count("NVML did not start") == 1
        assert "NVIDIA_DRIVER_CAPABILITIES" in message


@pytest.mark.cuda_only
def test_the_doctor_is_content_with_a_card_that_works(capsys):
    from gpuwidget.cli import main

    assert main(["doctor"]) == 0
    report = " ".join(capsys.readouterr().out.split())
    for words in ("Back end cuda", "NVML works", "built for sm_", "NVRTC 1", "cuda-bindings=="):
        assert words in report


@pytest.mark.parametrize(
    ("capability", "expected"),
    [(75, "sm_75"), (89, "sm_89"), (103, "sm_100"), (121, "sm_120"), (110, "compute_101")],
)
def test_a_card_gets_code_that_it_can_run(capability, expected, monkeypatch):
    monkeypatch.setattr(nvrtc, "architectures", lambda: (75, 80, 89, 100, 101, 120))
    assert choose_architecture("card", capability, TOOLCHAINS["nvrtc"]) == expected


def test_a_card_newer_than_clang_still_gets_a_build_for_a_card():
    assert choose_architecture("card", 130, TOOLCHAINS["clang"]) == "sm_121"


def test_a_card_older_than_the_compiler_is_pointed_to_cuda_12(monkeypatch):
    monkeypatch.setattr(nvrtc, "architectures", lambda: (75, 80))
    with pytest.raises(CardUnusable, match=r"V100 is sm_70.*starts at sm_75.*cu12"):
        choose_architecture("V100", 70, TOOLCHAINS["nvrtc"])
