"""gw.inspect, as far as it needs neither Numba nor Triton."""

import numpy as np
import pytest

import gpuwidget as gw

_FILL = 'extern "C" __global__ void fill(int *out) { out[threadIdx.x] = 1; }'


def test_one_of_our_own_kernels_is_inspected_as_usual():
    report = gw.inspect(gw.compile(_FILL).fill)[1, 5](np.zeros(4, np.int32))
    assert [each.kind for each in report.findings] == ["out-of-bounds"]


@pytest.mark.parametrize("thing", [print, None, _FILL, {}, np.ones(3)])
def test_only_a_kernel_is_taken(thing):
    with pytest.raises(TypeError, match=f"needs a kernel, not a {type(thing).__name__}"):
        gw.inspect(thing)


@pytest.mark.virtual_only
@pytest.mark.linux_only
@pytest.mark.needs_nvidia
def test_any_launch_through_the_emulated_driver_is_caught(run_script):
    result = run_script(f"""
        class Kernel:
            def __getitem__(self, threads):
                def launch(x):
                    arguments = (x.data_ptr(),), (ctypes.c_void_p,)
                    driver.cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, 0, arguments, 0)

                return launch

        try:
            gw.inspect(Kernel())
        except RuntimeError as error:
            print(error)
        gw.emulate_cuda()
        import ctypes
        from cuda.bindings import driver, nvrtc, runtime

        runtime.cudaFree(0)
        _, program = nvrtc.nvrtcCreateProgram({_FILL.encode()}, b"fill.cu", 0, [], [])
        nvrtc.nvrtcCompileProgram(program, 0, [])
        nvrtc.nvrtcGetPTX(program, ptx := bytearray(nvrtc.nvrtcGetPTXSize(program)[1]))
        _, function = driver.cuModuleGetFunction(driver.cuModuleLoadData(ptx)[1], b"fill")
        x = gw.zeros(4, dtype=gw.int32, device="cuda")
        print(gw.inspect(Kernel())[5](x), x.tolist())
    """)
    assert "call gw.emulate_cuda() before" in result.stdout
    assert "thread 4 wrote `out[4]`" in result.stdout
    assert result.stdout.endswith("[0, 0, 0, 0]\n")
