from pathlib import Path

SCRIPT = Path(__file__).with_name("without_nvrtc.py")
WITHOUT_NVIDIA = """
        import sys
        assert "cuda" not in sys.modules
        sys.modules.update(cuda=None, pynvml=None)
"""


def test_clang_takes_its_place(run_script, tmp_path):
    result = run_script(
        f"""{WITHOUT_NVIDIA}
        import runpy
        sys.argv[1:] = [{str(tmp_path)!r}]
        runpy.run_path({str(SCRIPT)!r})
        """,
        GPUWIDGET_BACKEND="auto",
        GPUWIDGET_COMPILER="auto",
    )
    report = " ".join(result.stdout.split())
    assert "Compiler Clang 22." in report
    assert "NVRTC is not installed." in report
    assert result.stderr == ""


def test_with_no_compiler_the_error_says_how_to_get_one(run_script):
    code = f"""{WITHOUT_NVIDIA}
        sys.modules.update(ziglang=None)
        assert gw.tensor([1, 2]).tolist() == [1, 2]
        for name in ("auto", "clang"):
            gw.configure(compiler=name)
            try:
                gw.compile("__global__ void k() {{}}")
            except gw.CompileError as error:
                print(error)
        """
    automatic, asked = run_script(code).stdout.splitlines()
    assert "NVRTC did not load" in automatic
    assert "Clang is not installed" in asked
    assert all("pip install '.[clang]'" in line for line in (automatic, asked))
