"""CUDA's rules, met through plain cuda-python. This prints "ok" or a traceback for each, as JSON.

The same file runs on a card, where `emulate_cuda` does nothing.
"""

import ctypes
import json
import threading
import traceback

import numpy as np
from cuda.bindings import driver as cu
from cuda.bindings import nvrtc
from cuda.bindings import runtime as rt

import gpuwidget as gw

SOURCE = b"""
__device__ int calls = 3;
extern "C" __global__ void add(float* x, float amount) { x[threadIdx.x] += amount; }
extern "C" __global__ void count(int* out) { *out = ++calls; }
"""
TO_HOST = rt.cudaMemcpyKind.cudaMemcpyDeviceToHost
GLOBAL = rt.cudaStreamCaptureMode.cudaStreamCaptureModeGlobal


def ok(result):
    assert result[0] == 0, result[0]
    return result[1] if len(result) == 2 else result[1:]


def build(product="CUBIN", source=SOURCE, options=()):
    """As NVIDIA's examples do it."""
    program = ok(nvrtc.nvrtcCreateProgram(source, b"rules.cu", 0, [], []))
    target = "{}_{}{}".format(
        "sm" if product == "CUBIN" else "compute", *gw.cuda.get_device_capability()
    )
    flags = [each.encode() for each in (f"--gpu-architecture={target}", *options)]
    ok(nvrtc.nvrtcCompileProgram(program, len(flags), flags))
    image = b" " * ok(getattr(nvrtc, f"nvrtcGet{product}Size")(program))
    ok(getattr(nvrtc, f"nvrtcGet{product}")(program, image))
    return np.frombuffer(image, np.uint8)


def kernel(name, image=None):
    module = ok(cu.cuModuleLoadData(build() if image is None else image))
    return ok(cu.cuModuleGetFunction(module, name))


def add(function, pointer, amount, stream=0, threads=4, shared=0):
    arguments = (int(pointer), amount), (ctypes.c_void_p, ctypes.c_float)
    return cu.cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, shared, stream, arguments, 0)


def zeros(count=4):
    pointer = ok(rt.cudaMalloc(4 * count))
    ok(rt.cudaMemset(pointer, 0, 4 * count))
    ok(rt.cudaDeviceSynchronize())
    return pointer


def read(pointer, count=4, dtype=np.float32):
    values = np.empty(count, dtype)
    ok(rt.cudaDeviceSynchronize())
    # With an older NumPy, cuda-bindings 12.9.7 takes an array's only element for the address.
    ok(rt.cudaMemcpy(values.ctypes.data, pointer, values.nbytes, TO_HOST))
    return values.tolist()


def rule_a_cubin_and_ptx_run_on_memory_from_either_api():
    pointer = ok(cu.cuMemAlloc(16))
    ok(cu.cuMemsetD32(pointer, np.float32(1).view(np.uint32), 4))
    for product in ("CUBIN", "PTX"):
        ok(add(kernel(b"add", build(product)), pointer, 2))
    assert read(int(pointer)) == [5] * 4
    ok(rt.cudaFree(int(pointer)))


def rule_each_load_has_variables_of_its_own():
    image, out, seen = build(), zeros(), []
    first, second = kernel(b"count", image), kernel(b"count", image)
    for function in (first, first, second):
        ok(cu.cuLaunchKernel(function, *[1] * 6, 0, 0, ((out,), (ctypes.c_void_p,)), 0))
        seen += read(out, 1, np.int32)
    assert seen == [4, 5, 4]


def rule_a_tensor_and_a_raw_launch_share_memory_and_a_stream():
    x, stream = gw.ones(4), gw.cuda.Stream()
    gw.cuda.synchronize()
    ok(add(kernel(b"add"), x.data_ptr(), 1, stream.cuda_stream))
    with gw.cuda.stream(stream):
        assert (x * 2).tolist() == [4] * 4


def rule_a_capture_runs_nothing_until_each_launch():
    function, pointer, stream = kernel(b"add"), zeros(), ok(rt.cudaStreamCreate())
    ok(rt.cudaStreamBeginCapture(stream, GLOBAL))
    ok(add(function, pointer, 1, stream)), ok(add(function, pointer, 10, stream))
    graph = ok(rt.cudaStreamEndCapture(stream))
    assert (ok(rt.cudaGraphGetNodes(graph))[1], read(pointer)) == (2, [0] * 4)
    executable = ok(rt.cudaGraphInstantiate(graph, 0))
    ok(rt.cudaGraphDestroy(graph))
    for _ in range(3):
        ok(rt.cudaGraphLaunch(executable, stream))
    assert read(pointer) == [33] * 4


def rule_a_kernel_decides_how_often_a_graphs_loop_runs():
    source = b"""
    extern "C" __device__ void cudaGraphSetConditional(unsigned long long, unsigned);
    extern "C" __global__ void step(float* x, unsigned long long again) {
      cudaGraphSetConditional(again, int(++*x) % 5 != 0);
    }"""
    function, pointer = kernel(b"step", build(source=source)), zeros()
    graph, stream, node = (
        ok(rt.cudaGraphCreate(0)),
        ok(rt.cudaStreamCreate()),
        rt.cudaGraphNodeParams(),
    )
    again = ok(rt.cudaGraphConditionalHandleCreate(graph, 1, 1))
    node.type = rt.cudaGraphNodeType.cudaGraphNodeTypeConditional
    node.conditional.type = rt.cudaGraphConditionalNodeType.cudaGraphCondTypeWhile
    node.conditional.handle, node.conditional.size = again, 1
    ok(getattr(rt, "cudaGraphAddNode_v2", rt.cudaGraphAddNode)(graph, None, None, 0, node))
    ok(
        rt.cudaStreamBeginCaptureToGraph(
            stream, node.conditional.phGraph_out[0], None, None, 0, GLOBAL
        )
    )
    arguments = (pointer, int(again)), (ctypes.c_void_p, ctypes.c_uint64)
    ok(cu.cuLaunchKernel(function, *[1] * 6, 0, stream, arguments, 0))
    ok(rt.cudaStreamEndCapture(stream))
    executable = ok(rt.cudaGraphInstantiate(graph, 0))
    ok(rt.cudaGraphLaunch(executable, stream)), ok(rt.cudaGraphLaunch(executable, stream))
    assert read(pointer, 1) == [10]


def rule_a_wait_spoils_a_capture():
    stream = ok(rt.cudaStreamCreate())
    ok(rt.cudaStreamBeginCapture(stream, GLOBAL))
    assert (rt.cudaStreamSynchronize(stream)[0], rt.cudaStreamEndCapture(stream)[0]) == (900, 901)


def rule_each_call_in_a_global_capture_has_an_h100s_status():
    other, event = ok(cu.cuStreamCreate(1)), ok(cu.cuEventCreate(0))
    device, host = ok(cu.cuMemAlloc(64)), ok(cu.cuMemHostAlloc(64, 0))
    pooled = ok(cu.cuMemAllocAsync(64, other))
    ok(cu.cuEventRecord(event, other))
    ok(cu.cuCtxSynchronize())
    mode = cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL
    # The call's status, and that of ending the capture.
    for number, (call, statuses) in enumerate(
        [
            (lambda own: cu.cuStreamBeginCapture(own, mode), (401, 0)),
            (lambda own: cu.cuMemFreeAsync(pooled, own), (1, 0)),
            (lambda own: cu.cuStreamWaitEvent(own, event, 0), (905, 901)),
            (lambda _: cu.cuMemGetInfo(), (0, 0)),
            (lambda _: cu.cuMemFree(device), (900, 901)),
            (lambda _: cu.cuMemHostAlloc(64, 0), (900, 901)),
            (lambda _: cu.cuMemFreeHost(host), (900, 901)),
            (lambda _: cu.cuStreamQuery(other), (900, 901)),
            (lambda _: cu.cuStreamSynchronize(other), (900, 901)),
            (lambda _: cu.cuEventQuery(event), (900, 901)),
            (lambda _: cu.cuCtxSynchronize(), (900, 901)),
        ]
    ):
        ok(cu.cuStreamBeginCapture(stream := ok(cu.cuStreamCreate(1)), mode))
        assert (call(stream)[0], cu.cuStreamEndCapture(stream)[0]) == statuses, number


def rule_the_last_error_is_kept_until_it_is_read():
    rt.cudaGetLastError()
    statuses = rt.cudaSetDevice(1000), rt.cudaPeekAtLastError(), rt.cudaGetLastError()
    assert [*statuses, rt.cudaGetLastError()] == [(101,)] * 3 + [(0,)]


def rule_the_driver_needs_a_context_in_each_thread():
    statuses = []
    thread = threading.Thread(target=lambda: statuses.append(cu.cuMemAlloc(8)[0]))
    thread.start(), thread.join()
    assert statuses == [201]


def rule_shared_memory_past_48_kib_is_asked_for():
    function, pointer = kernel(b"add"), zeros()
    assert add(function, pointer, 1, shared=50_000) == (1,)
    most = cu.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    ok(cu.cuFuncSetAttribute(function, most, 50_000))
    ok(add(function, pointer, 1, shared=50_000))
    assert read(pointer) == [1] * 4


def rule_what_cannot_be_loaded_or_found_has_its_status():
    module = ok(cu.cuModuleLoadData(build()))
    assert cu.cuModuleGetFunction(module, b"absent")[0] == 500
    assert cu.cuModuleLoad(b"/no/such/file.ptx")[0] == 301
    assert cu.cuMemAlloc(0)[0] == 1
    assert cu.cuMemAlloc(2**50)[0] == 2


def rule_a_pitched_copy_leaves_the_padding():
    pointer, pitch = ok(rt.cudaMallocPitch(8, 2))
    ok(rt.cudaMemset(pointer, 0, 2 * pitch))
    rows = np.float32([[1, 2], [3, 4]])
    ok(rt.cudaMemcpy2D(pointer, pitch, rows, 8, 8, 2, rt.cudaMemcpyKind.cudaMemcpyHostToDevice))
    assert [read(pointer, 3), read(pointer + pitch, 3)] == [[1, 2, 0], [3, 4, 0]]


def rule_advice_holds_only_for_a_range_that_has_it_all():
    page = 2**16
    pointer, place = ok(rt.cudaMallocManaged(2 * page, 1)), rt.cudaMemLocation()
    place.type = rt.cudaMemLocationType.cudaMemLocationTypeDevice
    advise = getattr(rt, "cudaMemAdvise_v2", rt.cudaMemAdvise)
    ok(advise(pointer, page, rt.cudaMemoryAdvise.cudaMemAdviseSetReadMostly, place))
    attribute = rt.cudaMemRangeAttribute.cudaMemRangeAttributeReadMostly
    assert [ok(rt.cudaMemRangeGetAttribute(4, attribute, pointer, n * page)) for n in (1, 2)] == [
        1,
        0,
    ]


def rule_an_event_needs_timing_to_be_timed():
    start, end = (ok(rt.cudaEventCreateWithFlags(rt.cudaEventDisableTiming)) for _ in range(2))
    (
        ok(rt.cudaEventRecord(start, 0)),
        ok(rt.cudaEventRecord(end, 0)),
        ok(rt.cudaEventSynchronize(end)),
    )
    assert rt.cudaEventElapsedTime(start, end)[0] == 400


def rule_nvml_names_the_same_device():
    import pynvml

    pynvml.nvmlInit()
    device = pynvml.nvmlDeviceGetHandleByUUID(gw.cuda.get_device_properties(0).uuid)
    assert pynvml.nvmlDeviceGetName(device) == gw.cuda.get_device_name()
    assert ok(rt.cudaGetDeviceProperties(0)).name.decode() == gw.cuda.get_device_name()
    before, pointer = pynvml.nvmlDeviceGetMemoryInfo(device).used, ok(rt.cudaMalloc(2**26))
    assert pynvml.nvmlDeviceGetMemoryInfo(device).used - before >= 2**26
    ok(rt.cudaFree(pointer))


def rule_mapped_memory_keeps_its_values_at_another_address():
    supported = cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED
    assert ok(cu.cuDeviceGetAttribute(supported, 0)) == 1
    wanted, access = cu.CUmemAllocationProp(), cu.CUmemAccessDesc()
    wanted.type = cu.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
    wanted.location.type = access.location.type = cu.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    access.flags = cu.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
    least = cu.CUmemAllocationGranularity_flags.CU_MEM_ALLOC_GRANULARITY_MINIMUM
    size = ok(cu.cuMemGetAllocationGranularity(wanted, least))
    start, handle = (
        int(ok(cu.cuMemAddressReserve(2 * size, 0, 0, 0))),
        ok(cu.cuMemCreate(size, wanted, 0)),
    )
    values = np.zeros(4, np.float32)
    for pointer in (start, start + size):
        ok(cu.cuMemMap(pointer, size, 0, handle, 0))
        ok(cu.cuMemSetAccess(pointer, size, [access], 1))
        assert cu.cuMemMap(pointer, size, 0, handle, 0)[0] == cu.CUresult.CUDA_ERROR_INVALID_VALUE
        if pointer == start:
            ok(rt.cudaMemset(pointer, 0, 16))
        ok(add(kernel(b"add"), pointer, 1.5))
        ok(rt.cudaMemcpy(values, pointer, 16, TO_HOST))
        ok(cu.cuMemUnmap(pointer, size))
    assert values.tolist() == [3] * 4
    ok(cu.cuMemRelease(handle))
    ok(cu.cuMemAddressFree(start, 2 * size))


def rule_a_graph_allocates_anew_at_each_launch_once_that_is_freed():
    stream = ok(rt.cudaStreamCreate())
    ok(rt.cudaStreamBeginCapture(stream, GLOBAL))
    pointer = ok(rt.cudaMallocAsync(16, stream))
    ok(rt.cudaMemsetAsync(pointer, 0, 16, stream))
    graph = ok(rt.cudaStreamEndCapture(stream))
    assert ok(rt.cudaGraphGetNodes(graph))[1] == 2
    executable, values = ok(rt.cudaGraphInstantiate(graph, 0)), np.ones(4, np.float32)
    for _ in range(2):
        ok(rt.cudaGraphLaunch(executable, stream))
        assert rt.cudaGraphLaunch(executable, stream)[0] == rt.cudaError_t.cudaErrorInvalidValue
        ok(rt.cudaMemcpy(values, pointer, 16, TO_HOST))
        ok(rt.cudaFreeAsync(pointer, stream))
    assert (rt.cudaGetLastError()[0], values.any()) == (1, False)


RULES = {name[5:]: rule for name, rule in globals().items() if name.startswith("rule_")}

if __name__ == "__main__":
    gw.emulate_cuda()
    ok(rt.cudaFree(0))
    outcomes = dict.fromkeys(RULES, "ok")
    for name, rule in RULES.items():
        try:
            rule()
        except Exception:
            outcomes[name] = traceback.format_exc()
    print(json.dumps(outcomes))
