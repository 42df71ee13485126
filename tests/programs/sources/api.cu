// Every group of runtime calls, used correctly or probed for the errors that CUDA documents.
// An argument names the one group to run. ON_A_CARD leaves out what CUDA does not promise.
#include <cooperative_groups.h>
#include <cuda_profiler_api.h>

#include <atomic>
#include <cstring>
#include <thread>
#include <vector>

#include "check.h"

struct Pair {
  char tag;
  double value;
};

__constant__ int coefficients[4];
__device__ int total = 7;
__managed__ int shared_counter = 40;

__global__ void add(int* x, int amount) { x[blockIdx.x * blockDim.x + threadIdx.x] += amount; }
__global__ void twice(int* x) { x[threadIdx.x] *= 2; }
__global__ void nothing() {}
__global__ void unpack(char first, Pair pair, short last, double* out) {
  *out = first + pair.tag + pair.value + last;
}
__global__ void use_variables() {
  total += coefficients[1] * coefficients[3];
  shared_counter += 2;
}
__global__ void number_rows(char* base, size_t pitch) {
  reinterpret_cast<int*>(base + blockIdx.x * pitch)[threadIdx.x] = 10 * blockIdx.x + threadIdx.x;
}
__global__ void hold(volatile int* gate) {
  while (!*gate) {}
}
__global__ void __launch_bounds__(64) fill_shared(int* out, int count) {
  extern __shared__ int words[];
  words[count - 1] = count;
  __syncthreads();
  *out = words[count - 1];
}
__global__ void tiled(float* out) {
  __shared__ float tile[5000];
  tile[threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[4999 - threadIdx.x];
}
__global__ void rotate(int* x) {
  int next = x[(blockIdx.x + 1) % gridDim.x];
  cooperative_groups::this_grid().sync();
  x[blockIdx.x] = next;
}
__device__ int sum_to(int n) {
  volatile int frame[8];
  frame[n & 7] = n;
  return n ? sum_to(n - 1) + frame[n & 7] : 0;
}

__global__ void recurse(int* sum, int n) { *sum = sum_to(n); }

__global__ void take_heap(int* got, size_t bytes) {
  void* block = malloc(bytes);
  *got = block != nullptr;
  free(block);
}
__global__ void greet() { printf("device\n"); }

int first_of(const int* on_device) {
  int value;
  OK(cudaMemcpy(&value, on_device, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

int* numbers;

#ifndef ON_A_CARD
// Its calls come before main() and after it.
struct Lasting {
  int* x;
  Lasting() { OK(cudaMalloc(&x, 4)); }
  ~Lasting() {
    OK(cudaFree(x));
    printf("destructors\n");
  }
} lasting;
#endif

// The C library has these names too.
int step(int x) { return x + 1; }
extern "C" int advance;
int advance = 3;

void devices() {
  int count, value, device;
  OK(cudaGetDeviceCount(&count));
  cudaDeviceProp p;
  OK(cudaGetDeviceProperties(&p, count - 1));
  EXPECT(p.warpSize == 32);
  EXPECT(p.maxThreadsDim[2] == 64 && p.maxGridSize[0] == 2147483647 && p.cooperativeLaunch);
  EXPECT(p.sharedMemPerBlock == 49152);
  OK(cudaDeviceGetAttribute(&value, cudaDevAttrMultiProcessorCount, count - 1));
  EXPECT(value == p.multiProcessorCount && value > 0);
  OK(cudaDeviceGetAttribute(&value, cudaDevAttrMaxGridDimY, 0));
  EXPECT(value == 65535);
  FAILS(cudaSetDevice(count), cudaErrorInvalidDevice);
  FAILS(cudaSetDevice(-1), cudaErrorInvalidDevice);
  OK(cudaChooseDevice(&device, &p));
  OK(cudaInitDevice(device, 0, 0));
  OK(cudaRuntimeGetVersion(&value));
  EXPECT(value == CUDART_VERSION);
  OK(cudaDriverGetVersion(&value));
  EXPECT(value / 1000 >= CUDART_VERSION / 1000);
  char bus[16];
  OK(cudaDeviceGetPCIBusId(bus, sizeof bus, count - 1));
  EXPECT(sscanf(bus, "%*x:%x:", &value) == 1 && value == p.pciBusID);
  unsigned flags;
  OK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  OK(cudaGetDeviceFlags(&flags));
  EXPECT(flags == (cudaDeviceScheduleBlockingSync | cudaDeviceMapHost));
  cudaFuncCache cache;
  OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
  OK(cudaDeviceGetCacheConfig(&cache));
  EXPECT(cache == cudaFuncCachePreferL1);
  OK(cudaProfilerStart());
  OK(cudaProfilerStop());
}

// The heap's limit must be set before any kernel that uses the heap.
void limits() {
  size_t limit;
  OK(cudaDeviceGetLimit(&limit, cudaLimitMallocHeapSize));
  EXPECT(limit == 8 << 20);
  OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
  OK(cudaDeviceGetLimit(&limit, cudaLimitMallocHeapSize));
  take_heap<<<1, 1>>>(numbers, 12 << 20);
  EXPECT(limit == 32 << 20 && first_of(numbers) == 1);
  take_heap<<<1, 1>>>(numbers, 64 << 20);
  EXPECT(first_of(numbers) == 0);

  FAILS(cudaDeviceSetLimit(cudaLimitStackSize, 1 << 30), cudaErrorInvalidValue);
  OK(cudaDeviceSetLimit(cudaLimitStackSize, 16 << 10));
  recurse<<<1, 1>>>(numbers, 100);
  EXPECT(first_of(numbers) == 5050);
}

void second_device() {
  int *far, is_peer, one = 1;
  OK(cudaMemcpy(numbers, &one, sizeof one, cudaMemcpyHostToDevice));
  OK(cudaSetDevice(1));
  std::thread([] { int own; OK(cudaGetDevice(&own)); EXPECT(own == 0); }).join();
  OK(cudaMalloc(&far, 4096));
  OK(cudaDeviceCanAccessPeer(&is_peer, 1, 0));
  if (is_peer) {
    OK(cudaDeviceEnablePeerAccess(0, 0));
    FAILS(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessAlreadyEnabled);
    OK(cudaDeviceDisablePeerAccess(0));
  }
  OK(cudaMemcpyPeer(far, 1, numbers, 0, sizeof(int)));
  add<<<1, 1>>>(far, 5);
  EXPECT(first_of(far) == 6);
  OK(cudaDeviceReset());
  OK(cudaSetDevice(0));
}

void errors() {
  EXPECT(!strcmp(cudaGetErrorName(cudaErrorInvalidPitchValue), "cudaErrorInvalidPitchValue"));
  EXPECT(!strcmp(cudaGetErrorString(cudaErrorInvalidPitchValue), "invalid pitch argument"));
  EXPECT(!strcmp(cudaGetErrorString(cudaSuccess), "no error"));
  auto bad_sizes = CUDART_VERSION >= 13000 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration;
  nothing<<<1, 1025>>>();
  OK(cudaDeviceSynchronize());
  std::thread([] { OK(cudaPeekAtLastError()); }).join();
  GIVES(cudaPeekAtLastError(), bad_sizes);
  GIVES(cudaGetLastError(), bad_sizes);
  OK(cudaGetLastError());
  nothing<<<0, 1>>>();
  GIVES(cudaGetLastError(), bad_sizes);
  void* huge = &huge;
  FAILS(cudaMalloc(&huge, size_t(1) << 45), cudaErrorMemoryAllocation);
  FAILS(cudaMemcpy(numbers, &huge, 4, cudaMemcpyKind(7)), cudaErrorInvalidMemcpyDirection);
  FAILS(cudaStreamDestroy(0), cudaErrorInvalidResourceHandle);
  OK(cudaFree(nullptr));
}

void memory() {
  std::vector<int> host(64, 1);
  int *x, *y;
  OK(cudaMalloc(&x, 256));
  OK(cudaMalloc(&y, 256));
  OK(cudaMemcpy(x, host.data(), 256, cudaMemcpyHostToDevice));
  add<<<2, 32>>>(x, 2);
  OK(cudaMemset(y, 0x101, 256));
  OK(cudaMemcpy(y + 1, x + 1, 252, cudaMemcpyDeviceToDevice));
  OK(cudaMemcpy(host.data(), y, 256, cudaMemcpyDefault));
  EXPECT(host[0] == 0x01010101 && host[1] == 3 && host[63] == 3);
  OK(cudaMemcpy(&host[2], &host[0], 4, cudaMemcpyHostToHost));
  EXPECT(host[2] == host[0]);

  double sum;
  unpack<<<1, 1>>>(1, Pair{2, 0.5}, -4, reinterpret_cast<double*>(y));
  OK(cudaMemcpy(&sum, y, sizeof sum, cudaMemcpyDeviceToHost));
  EXPECT(sum == -0.5);

  cudaPointerAttributes about;
  OK(cudaPointerGetAttributes(&about, x + 3));
  EXPECT(about.type == cudaMemoryTypeDevice && about.devicePointer == x + 3 && !about.hostPointer);
  OK(cudaPointerGetAttributes(&about, host.data()));
  EXPECT(about.type == cudaMemoryTypeUnregistered);
  OK(cudaFree(x));
  OK(cudaFree(y));
}

void pitched() {
  char* rows;
  size_t pitch;
  int host[3][5];
  OK(cudaMallocPitch(&rows, &pitch, sizeof host[0], 3));
  EXPECT(pitch >= sizeof host[0] && pitch % sizeof(int) == 0);
  number_rows<<<3, 5>>>(rows, pitch);
  OK(cudaMemset2D(rows + pitch, pitch, 0, sizeof(int), 2));
  OK(cudaMemcpy2D(host, sizeof host[0], rows, pitch, sizeof host[0], 3, cudaMemcpyDeviceToHost));
  EXPECT(host[0][4] == 4 && host[1][0] == 0 && host[1][1] == 11 && host[2][0] == 0);
  FAILS(cudaMemcpy2D(host, 4, rows, pitch, 8, 2, cudaMemcpyDeviceToHost), cudaErrorInvalidPitchValue);
  OK(cudaFree(rows));

  cudaPitchedPtr box;
  int cube[2][3][4], back[2][3][4];
  for (int i = 0; i < 24; ++i) cube[i / 12][i / 4 % 3][i % 4] = i;
  cudaExtent extent = make_cudaExtent(sizeof cube[0][0], 3, 2);
  OK(cudaMalloc3D(&box, extent));
  OK(cudaMemset3D(box, 255, extent));
  cudaMemcpy3DParms corner = {0}, whole = {0};
  corner.srcPtr = make_cudaPitchedPtr(cube, extent.width, 4, 3);
  corner.dstPtr = whole.srcPtr = box;
  corner.srcPos = make_cudaPos(4, 1, 1);
  corner.extent = make_cudaExtent(8, 2, 1);
  corner.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3DAsync(&corner));
  whole.dstPtr = make_cudaPitchedPtr(back, extent.width, 4, 3);
  whole.extent = extent;
  whole.kind = cudaMemcpyDeviceToHost;
  OK(cudaMemcpy3D(&whole));
  EXPECT(back[0][0][0] == 17 && back[0][1][1] == 22 && back[0][0][2] == -1 && back[1][2][3] == -1);
  OK(cudaFree(box.ptr));
}

void pinned_and_managed() {
  int *pinned, *mapped, *managed, ordinary[4] = {1, 2, 3, 4};
  unsigned flags;
  OK(cudaHostAlloc(&pinned, 16, cudaHostAllocMapped));
  OK(cudaHostGetFlags(&flags, pinned));
  OK(cudaHostGetDevicePointer(&mapped, pinned, 0));
  *pinned = 4;
  twice<<<1, 1>>>(mapped);
  OK(cudaHostRegister(ordinary, sizeof ordinary, 0));
  twice<<<1, 4>>>(ordinary);
  OK(cudaMallocManaged(&managed, 16));
  managed[3] = 21;
  cudaMemLocation device = {cudaMemLocationTypeDevice, 0};
  OK(cudaMemAdvise(managed, 16, cudaMemAdviseSetPreferredLocation, device));
  OK(cudaMemPrefetchAsync(managed, 16, device, 0));
  OK(cudaStreamAttachMemAsync(0, managed, 0, cudaMemAttachGlobal));
  twice<<<1, 4>>>(managed);
  OK(cudaDeviceSynchronize());
  EXPECT(flags == cudaHostAllocMapped && *pinned == 8 && ordinary[3] == 8 && managed[3] == 42);
  cudaPointerAttributes about;
  OK(cudaPointerGetAttributes(&about, managed));
  EXPECT(about.type == cudaMemoryTypeManaged);
  OK(cudaPointerGetAttributes(&about, pinned));
  EXPECT(about.type == cudaMemoryTypeHost);
  OK(cudaMemset(managed, 0, 16));
  EXPECT(managed[3] == 0);
  OK(cudaHostUnregister(ordinary));
  FAILS(cudaHostUnregister(ordinary), cudaErrorHostMemoryNotRegistered);
  OK(cudaFreeHost(pinned));
  OK(cudaFree(managed));
}

void symbols() {
  int values[2] = {3, 5}, result, *address;
  size_t size;
  OK(cudaMemcpyToSymbol(coefficients, values, 4, 4));
  OK(cudaMemcpyToSymbolAsync(coefficients, values + 1, 4, 12));
  shared_counter += 1;
  use_variables<<<1, 1>>>();
  OK(cudaMemcpyFromSymbol(&result, total, sizeof result));
  OK(cudaGetSymbolAddress((void**)&address, total));
  OK(cudaGetSymbolSize(&size, coefficients));
  EXPECT(result == 22 && first_of(address) == 22 && size == 16 && shared_counter == 43);
  twice<<<1, 1>>>(&shared_counter);
  OK(cudaMemcpyFromSymbol(&result, shared_counter, sizeof result));
  EXPECT(result == 86);
  FAILS(cudaMemcpyToSymbol(values, values, 4), cudaErrorInvalidSymbol);
  FAILS(cudaMemcpyToSymbol(coefficients, values, 8, 12), cudaErrorInvalidValue);
}

void streams_and_events() {
  int least, greatest, priority, device, *gate, *result, *x;
  unsigned flags;
  cudaStream_t first, second;
  cudaEvent_t start, end, untimed;
  OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  OK(cudaStreamCreateWithPriority(&first, cudaStreamNonBlocking, greatest));
  OK(cudaStreamCreate(&second));
  OK(cudaStreamGetPriority(first, &priority));
  OK(cudaStreamGetFlags(first, &flags));
  OK(cudaStreamGetDevice(first, &device));
  EXPECT(priority == greatest && greatest < least && flags == cudaStreamNonBlocking && !device);
  OK(cudaEventCreate(&start));
  OK(cudaEventCreate(&end));
  OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  OK(cudaMallocHost(&gate, 8));
  result = gate + 1;
  *gate = *result = 0;
  // A card loads a kernel at its first use, and that would wait for the one that is held.
  cudaFuncAttributes about;
  OK(cudaFuncGetAttributes(&about, add));
  OK(cudaFuncGetAttributes(&about, twice));

  OK(cudaEventRecord(start, first));
  OK(cudaMallocAsync(&x, 4, first));
  OK(cudaMemsetAsync(x, 0, 4, first));
  hold<<<1, 1, 0, first>>>(gate);
  add<<<1, 1, 0, first>>>(x, 3);
  OK(cudaEventRecord(untimed, first));
  OK(cudaStreamWaitEvent(second, untimed));
  twice<<<1, 1, 0, second>>>(x);
  OK(cudaMemcpyAsync(result, x, 4, cudaMemcpyDeviceToHost, second));
  OK(cudaFreeAsync(x, second));
  static std::atomic<int> seen, told{-1};
  OK(cudaLaunchHostFunc(second, [](void* at) { seen = *(int*)at; }, result));
  auto callback = [](cudaStream_t, cudaError_t status, void*) { told = status; };
  OK(cudaStreamAddCallback(second, callback, nullptr, 0));
  OK(cudaEventRecord(end, second));
  EXPECT(cudaStreamQuery(second) == cudaErrorNotReady && cudaEventQuery(end) == cudaErrorNotReady);
  OK(cudaGetLastError());
  EXPECT(*result == 0 && seen == 0);
  *gate = 1;
  OK(cudaEventSynchronize(end));
  EXPECT(seen == 6 && told == cudaSuccess);
  float ms = -1;
  OK(cudaEventElapsedTime(&ms, start, end));
  EXPECT(ms > 0);
  FAILS(cudaEventElapsedTime(&ms, start, untimed), cudaErrorInvalidResourceHandle);

  unsigned long long own, other;
  OK(cudaStreamGetId(cudaStreamPerThread, &own));
  std::thread([&] { OK(cudaStreamGetId(cudaStreamPerThread, &other)); }).join();
  EXPECT(own != other);
  OK(cudaStreamSynchronize(first));
  OK(cudaStreamDestroy(first));
  OK(cudaStreamDestroy(second));
  for (cudaEvent_t event : {start, end, untimed}) OK(cudaEventDestroy(event));
  OK(cudaFreeHost(gate));
}

cudaGraph_t capture(cudaStream_t stream, int amount) {
  cudaGraph_t graph;
  cudaStreamCaptureStatus status;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cudaStreamIsCapturing(stream, &status));
  EXPECT(status == cudaStreamCaptureStatusActive);
  int* scratch;
  OK(cudaMallocAsync(&scratch, 4, stream));
  add<<<1, 1, 0, stream>>>(numbers, amount);
  OK(cudaMemcpyAsync(scratch, numbers, 4, cudaMemcpyDeviceToDevice, stream));
  OK(cudaFreeAsync(scratch, stream));
  OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

void captured_graphs() {
  cudaStream_t stream;
  cudaGraphExec_t executable;
  OK(cudaStreamCreateWithFlags(&stream, 0));
  OK(cudaMemset(numbers, 0, 4));
  cudaGraph_t by_one = capture(stream, 1), by_ten = capture(stream, 10), spoiled;
  EXPECT(first_of(numbers) == 0);
  OK(cudaGraphInstantiate(&executable, by_one, nullptr, nullptr, 0));
  OK(cudaGraphDestroy(by_one));
  OK(cudaGraphUpload(executable, stream));
  for (int i = 0; i < 3; ++i) OK(cudaGraphLaunch(executable, stream));
  cudaGraphExecUpdateResultInfo outcome;
  OK(cudaGraphExecUpdate(executable, by_ten, &outcome));
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaStreamSynchronize(stream));
  EXPECT(first_of(numbers) == 13);
  OK(cudaGraphDebugDotPrint(by_ten, "graph.dot", 0));

  cudaGraph_t empty;
  OK(cudaGraphCreate(&empty, 0));
  FAILS(cudaGraphExecUpdate(executable, empty, &outcome), cudaErrorGraphExecUpdateFailure);
  EXPECT(outcome.result == cudaGraphExecUpdateErrorTopologyChanged);
  OK(cudaGraphExecDestroy(executable));

  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  void* during;
  OK(cudaThreadExchangeStreamCaptureMode(&mode));
  OK(cudaMalloc(&during, 4));
  OK(cudaThreadExchangeStreamCaptureMode(&mode));
  FAILS(cudaStreamSynchronize(stream), cudaErrorStreamCaptureUnsupported);
  FAILS(cudaStreamEndCapture(stream, &spoiled), cudaErrorStreamCaptureInvalidated);
  OK(cudaFree(during));
  OK(cudaStreamDestroy(stream));
}

void built_graphs() {
  cudaGraph_t graph, clone, parent;
  cudaGraphNode_t doubling, adding, setting, copying, reading, joining, child, found[8];
  cudaGraphExec_t executable;
  int amount = 4;
  static int result, seen;
  void* arguments[] = {&numbers, &amount};
  cudaKernelNodeParams kernel = {(void*)twice, dim3(1), dim3(2), 0, arguments, nullptr};
  cudaMemsetParams threes = {numbers, 0, 3, 4, 2, 1};
  cudaHostNodeParams host = {[](void* at) { seen = *(int*)at; }, &result};

  // The nodes are added in an order in which they must not run.
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddKernelNode(&doubling, graph, nullptr, 0, &kernel));
  OK(cudaGraphAddMemsetNode(&setting, graph, nullptr, 0, &threes));
  kernel.func = (void*)add;
  OK(cudaGraphAddKernelNode(&adding, graph, &setting, 1, &kernel));
  OK(cudaGraphAddDependencies(graph, &adding, &doubling, nullptr, 1));
  OK(cudaGraphAddEmptyNode(&joining, graph, &doubling, 1));
  OK(cudaGraphAddMemcpyNode1D(&copying, graph, &joining, 1, &result, numbers + 1, 4,
                              cudaMemcpyDeviceToHost));
  OK(cudaGraphAddHostNode(&reading, graph, &copying, 1, &host));
  OK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  OK(cudaGraphLaunch(executable, 0));
  OK(cudaDeviceSynchronize());
  EXPECT(seen == 14);
  amount = 5;
  OK(cudaGraphExecKernelNodeSetParams(executable, adding, &kernel));
  OK(cudaGraphLaunch(executable, 0));
  OK(cudaDeviceSynchronize());
  EXPECT(seen == 16);

  size_t count = 0;
  cudaGraphNodeType type;
  OK(cudaGraphGetNodes(graph, nullptr, &count));
  EXPECT(count == 6);
  OK(cudaGraphGetRootNodes(graph, found, &count));
  EXPECT(count == 1 && found[0] == setting && !found[1]);
  OK(cudaGraphNodeGetDependencies(doubling, found, nullptr, &count));
  OK(cudaGraphNodeGetType(found[0], &type));
  EXPECT(found[0] == adding && type == cudaGraphNodeTypeKernel);
  OK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count));
  EXPECT(count == 5);

  amount = 6;
  OK(cudaGraphKernelNodeSetParams(adding, &kernel));
  OK(cudaGraphClone(&clone, graph));
  OK(cudaGraphCreate(&parent, 0));
  OK(cudaGraphAddChildGraphNode(&child, parent, nullptr, 0, clone));
  OK(cudaGraphInstantiate(&executable, parent));
  OK(cudaGraphLaunch(executable, 0));
  OK(cudaDeviceSynchronize());
  EXPECT(seen == 18);
  OK(cudaGraphAddDependencies(graph, &reading, &setting, nullptr, 1));
  FAILS(cudaGraphInstantiate(&executable, graph), cudaErrorInvalidValue);
}

void launches() {
  int blocks, least_grid, best_block, amount = 1;
  cudaDeviceProp p;
  OK(cudaGetDeviceProperties(&p, 0));
  cudaFuncAttributes about;
  OK(cudaFuncGetAttributes(&about, tiled));
  EXPECT(about.sharedSizeBytes == 20000 && about.maxThreadsPerBlock == 1024);
#ifdef __NVCC__  // Only its assembler counts them.
  EXPECT(about.numRegs > 0);
#endif
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 256, 0));
  EXPECT(blocks == p.maxThreadsPerMultiProcessor / 256);
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, tiled, 32, 0));
  EXPECT(blocks == p.sharedMemPerMultiprocessor / (20000 + p.reservedSharedMemPerBlock));
  OK(cudaOccupancyMaxPotentialBlockSize(&least_grid, &best_block, add));
  EXPECT(best_block == (p.maxThreadsPerMultiProcessor == 1536 ? 768 : 1024));
  size_t spare;
  OK(cudaOccupancyAvailableDynamicSMemPerBlock(&spare, add, 8, 32));
  EXPECT(spare > 0 && spare <= p.sharedMemPerMultiprocessor / 8);
  OK(cudaFuncSetCacheConfig(add, cudaFuncCachePreferShared));

  fill_shared<<<1, 1, 60000>>>(numbers, 15000);
  GIVES(cudaGetLastError(), cudaErrorInvalidValue);
  OK(cudaFuncSetAttribute(fill_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
  fill_shared<<<1, 1, 60000>>>(numbers, 15000);
  void* arguments[] = {&numbers, &amount};
  OK(cudaLaunchKernel(add, 1, 1, arguments));
  cudaLaunchConfig_t config = {1, 1};
  OK(cudaLaunchKernelEx(&config, add, numbers, 2));
  EXPECT(first_of(numbers) == 15003);

  int ring[20];
  for (int i = 0; i < 20; ++i) ring[i] = i;
  OK(cudaMemcpy(numbers, ring, sizeof ring, cudaMemcpyHostToDevice));
  OK(cudaLaunchCooperativeKernel(rotate, 20, 1024, arguments));
  OK(cudaMemcpy(ring, numbers, sizeof ring, cudaMemcpyDeviceToHost));
  EXPECT(ring[0] == 1 && ring[18] == 19 && ring[19] == 0);
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, rotate, 1024, 0));
  FAILS(cudaLaunchCooperativeKernel(rotate, blocks * p.multiProcessorCount + 1, 1024, arguments),
        cudaErrorCooperativeLaunchTooLarge);
}

void printing() {
  greet<<<1, 1>>>();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  printf("host\n");
  OK(cudaDeviceSynchronize());
}

#ifndef ON_A_CARD
void virtual_facts() {
  int value, *far;
  size_t spare, pitch, free_before, free_after, all;
  cudaDeviceProp p;
  OK(cudaGetDeviceProperties(&p, 1));
  EXPECT(strstr(p.name, "virtual") && p.major == 8 && p.maxBlocksPerMultiProcessor == 32);
  EXPECT(p.maxThreadsPerMultiProcessor == 2048 && p.sharedMemPerMultiprocessor == 164 * 1024);
  OK(cudaOccupancyAvailableDynamicSMemPerBlock(&spare, add, 8, 32));
  EXPECT(spare == 164 * 1024 / 8 - 1024);
  OK(cudaDriverGetVersion(&value));
  EXPECT(value >= CUDART_VERSION);
  char bus[16];
  OK(cudaDeviceGetPCIBusId(bus, sizeof bus, 1));
  EXPECT(!strcmp(bus, "0000:01:00.0"));
  OK(cudaDeviceCanAccessPeer(&value, 1, 0));
  EXPECT(value == 1);

  OK(cudaSetDevice(1));
  OK(cudaMemGetInfo(&free_before, &all));
  OK(cudaMallocPitch(&far, &pitch, 20, 8));
  OK(cudaMemGetInfo(&free_after, &all));
  EXPECT(pitch == 512 && free_before - free_after == 4096);
  recurse<<<1, 1>>>(far, 3);
  OK(cudaDeviceSetLimit(cudaLimitStackSize, 128 << 10));
  recurse<<<1, 1>>>(far, 3000);
  EXPECT(first_of(far) == 4501500);
  OK(cudaDeviceReset());
  OK(cudaMemGetInfo(&free_after, &all));
  EXPECT(free_after == all);
  OK(cudaSetDevice(0));
}

// A card may crash or hang instead.
void virtual_refusals() {
  static std::atomic<int> status_inside;
  cudaStream_t stream;
  OK(cudaStreamCreate(&stream));
  auto callback = [](cudaStream_t, cudaError_t status, void*) {
    status_inside = status + cudaDeviceSynchronize();
  };
  OK(cudaStreamAddCallback(stream, callback, nullptr, 0));
  OK(cudaStreamSynchronize(stream));
  EXPECT(status_inside == cudaErrorNotPermitted);
  OK(cudaStreamDestroy(stream));
  FAILS(cudaStreamSynchronize(stream), cudaErrorInvalidResourceHandle);
}
#endif

void run(void (*group)(), const char* name, const char* chosen) {
  if (chosen && strcmp(name, chosen)) return;
  int before = failures;
  group();
  OK(cudaGetLastError());
  if (failures == before) printf("%s\n", name);
}

#define RUN(group) run(group, #group, arguments[1])

int main(int, char** arguments) {
  EXPECT(step(advance) == 4);
  OK(cudaMalloc(&numbers, 32 * sizeof(int)));
  RUN(devices);
  RUN(limits);
  RUN(second_device);
  RUN(errors);
  RUN(memory);
  RUN(pitched);
  RUN(pinned_and_managed);
  RUN(symbols);
  RUN(streams_and_events);
  RUN(captured_graphs);
  RUN(built_graphs);
  RUN(launches);
  RUN(printing);
#ifndef ON_A_CARD
  RUN(virtual_facts);
  RUN(virtual_refusals);
#endif
  OK(cudaFree(numbers));
  return failures;
}
