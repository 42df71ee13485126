// What Clang must be helped with. It needs no C++ library, which is slow to build.
#include <cstdio>

__managed__ int total = 5;
__constant__ float squares[2];

template <class T> __global__ void add_roots(T* roots) {
  roots[threadIdx.x] = std::sqrt(squares[threadIdx.x]);
  atomicAdd(&total, int(roots[threadIdx.x]));
}

struct Farewell {
  ~Farewell() noexcept(false) { printf("farewell\n"); }
} farewell;

int main(int count, char**) {
  static float given[2] = {9, 16};
  float *roots, *few = (float*)malloc(sizeof(float));
  cudaMalloc(&roots, 4 * sizeof(float));  // @allocation
  cudaMemcpyToSymbol(squares, given, sizeof given);
  total += 100;
  add_roots << <1, 2 >> > (roots);
  cudaDeviceSynchronize();
  printf("%d\n", total);
  add_roots<<<1, 2000>>>(roots);  // @launch
  cudaMemcpy(few, roots, 2 * sizeof(float), cudaMemcpyDeviceToHost);  // @heap
  if (count > 1) return roots[0];  // @crash
}
