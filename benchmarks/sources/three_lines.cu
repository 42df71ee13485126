#include <cstdio>
__global__ void greet() { printf("%d\n", VALUE); }
int main() { greet<<<1, 1>>>(); return cudaDeviceSynchronize(); }
