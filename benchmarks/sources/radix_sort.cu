#include <algorithm>
#include <cstdio>
#include <cub/device/device_radix_sort.cuh>
#include <vector>

int main() {
    std::vector<unsigned> keys(100000), sorted(keys.size());
    for (unsigned& key : keys) key = rand();
    size_t nbytes = keys.size() * sizeof keys[0], spare_bytes;
    unsigned *in, *out;
    void* spare = nullptr;
    cudaMalloc(&in, nbytes);
    cudaMalloc(&out, nbytes);
    cudaMemcpy(in, keys.data(), nbytes, cudaMemcpyHostToDevice);
    cub::DeviceRadixSort::SortKeys(spare, spare_bytes, in, out, (int)keys.size());
    cudaMalloc(&spare, spare_bytes);
    cub::DeviceRadixSort::SortKeys(spare, spare_bytes, in, out, (int)keys.size());
    cudaMemcpy(sorted.data(), out, nbytes, cudaMemcpyDeviceToHost);
    std::sort(keys.begin(), keys.end());
    printf("%d\n", keys == sorted ? VALUE : -1);
}
