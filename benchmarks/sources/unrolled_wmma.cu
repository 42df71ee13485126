// One block multiplies 128 x 2048 by 2048 x 128, with every loop unrolled.
#include <mma.h>

#include <cstdio>

using namespace nvcuda::wmma;
constexpr int SIDE = 128, DEPTH = 2048, SLICE = 64;

__global__ void multiply(const half* a, const half* b, float* c) {
    __shared__ __align__(32) half left[SIDE][SLICE], right[SIDE][SLICE];
    int warp = threadIdx.x / 32, top = warp / 2 * 32, first = warp % 2 * 64;
    fragment<accumulator, 16, 16, 16, float> sums[2][4];
#pragma unroll
    for (int n = 0; n < 8; n++) fill_fragment(sums[n / 4][n % 4], 0);
#pragma unroll
    for (int start = 0; start < DEPTH; start += SLICE) {
#pragma unroll
        for (int n = 0; n < 4; n++) {
            int row = 32 * n + threadIdx.x / 8, column = threadIdx.x % 8 * 8;
            *(int4*)&left[row][column] = *(const int4*)&a[row * DEPTH + start + column];
            *(int4*)&right[row][column] = *(const int4*)&b[row * DEPTH + start + column];
        }
        __syncthreads();
#pragma unroll
        for (int n = 0; n < SLICE / 16 * 8; n++) {
            int inner = n / 8 * 16, i = n / 4 % 2, j = n % 4;
            fragment<matrix_a, 16, 16, 16, half, row_major> x;
            fragment<matrix_b, 16, 16, 16, half, col_major> y;
            load_matrix_sync(x, &left[top + 16 * i][inner], SLICE);
            load_matrix_sync(y, &right[first + 16 * j][inner], SLICE);
            mma_sync(sums[i][j], x, y, sums[i][j]);
        }
        __syncthreads();
    }
#pragma unroll
    for (int n = 0; n < 8; n++) {
        float* corner = c + (top + n / 4 * 16) * SIDE + first + n % 4 * 16;
        store_matrix_sync(corner, sums[n / 4][n % 4], SIDE, mem_row_major);
    }
}

int main() {
    half *a, *b;
    float* c;
    cudaMallocManaged(&a, SIDE * DEPTH * sizeof *a);
    cudaMallocManaged(&b, SIDE * DEPTH * sizeof *b);
    cudaMallocManaged(&c, SIDE * SIDE * sizeof *c);
    for (int i = 0; i < SIDE * DEPTH; i++) a[i] = float(i % 5), b[i] = float(i % 3);
    multiply<<<1, 256>>>(a, b, c);
    if (cudaDeviceSynchronize()) return 1;
    for (int i = 0; i < SIDE * SIDE; i++) {
        int sum = 0;
        for (int k = 0; k < DEPTH; k++) sum += (i / SIDE * DEPTH + k) % 5 * ((i % SIDE * DEPTH + k) % 3);
        if (c[i] != sum) return 1;
    }
    printf("%d\n", VALUE);
}
