__global__ void reverse(float* out, const float* in, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        out[i] = in[n - 1 - i];
}

__global__ void group_sums(float* out, const float* in, int groups) {
    for (int g = blockIdx.x * blockDim.x + threadIdx.x; g < groups; g += gridDim.x * blockDim.x) {
        float sum = 0;
        for (int k = 0; k < 4; k++) sum += in[4 * g + k];
        out[g] = sum;
    }
}

__global__ void blur(float* out, const float* in, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += in[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)];
    out[y * width + x] = sum / 9;
}

__global__ void settle(float* out, const float* in, int n, int rounds) {
    int t = threadIdx.x, i = blockIdx.x * 256 + t % 128 * 2 + t / 128;
    if (i >= n) return;
    float v = in[i];
    if (i % 2 == 0) {
        for (int k = 0; k < rounds; k++) v = v * 0.99f + 0.5f;
    } else {
        for (int k = 0; k < rounds; k++) v = v + 1 / v;
    }
    out[i] = v;
}

__global__ void scale_rows(float* out, const float* in, const float* factors, int rows, int columns) {
    for (int i = blockIdx.x * 256 + threadIdx.x; i < rows * columns; i += gridDim.x * 256)
        out[i] = in[i] * factors[i / columns];
}

__global__ void matmul(float* c, const float* a, const float* b, int m, int k, int n) {
    __shared__ float tile_a[16][16], tile_b[16][16];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float sum = 0;
    for (int start = 0; start < k; start += 16) {
        tile_a[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
        tile_b[y][x] = start + y < k && column < n ? b[(start + y) * n + column] : 0;
        __syncthreads();
        for (int i = 0; i < 16; i++) sum += tile_a[y][i] * tile_b[i][x];
        __syncthreads();  // Before the tiles are filled again.
    }
    if (row < m && column < n) c[row * n + column] = sum;
}

__global__ void transpose(float* out, const float* in, int rows, int columns) {
    __shared__ float tile[32][33];
    int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int y = threadIdx.y; y < 32; y += 8)
        if (top + y < rows && left + x < columns) tile[y][x] = in[(top + y) * columns + left + x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8)
        if (left + y < columns && top + x < rows) out[(left + y) * rows + top + x] = tile[x][y];
}

__global__ void block_max(float* out, const float* in, int n) {
    __shared__ float of_warp[8];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    float v = i < n ? in[i] : -INFINITY;
    for (int d = 16; d > 0; d /= 2) v = fmaxf(v, __shfl_down_sync(0xffffffff, v, d));
    if (t % 32 == 0) of_warp[t / 32] = v;
    __syncthreads();
    if (t != 0) return;
    for (int warp = 0; warp < 8; warp++) v = fmaxf(v, of_warp[warp]);
    out[blockIdx.x] = v;
}

__global__ void histogram(int* counts, const unsigned char* bytes, int n) {
    __shared__ int mine[256];
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) mine[bin] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&mine[bytes[i]], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) atomicAdd(&counts[bin], mine[bin]);
}

__global__ void offsets(int* out, const int* in, int n) {
    __shared__ int sums[128];
    int t = threadIdx.x, i = blockIdx.x * 128 + t, length = i < n ? in[i] : 0;
    sums[t] = length;
    for (int d = 1; d < 128; d *= 2) {
        __syncthreads();
        int before = t >= d ? sums[t - d] : 0;
        __syncthreads();  // Before anyone writes.
        sums[t] += before;
    }
    if (i < n) out[i] = sums[t] - length;
}

__global__ void powers(float* out, const float* in, int n, int terms) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float x = in[i], sum = 0;
    for (int k = 0; k < terms; k++) sum = sum * x + 1;
    out[i] = sum;
}

__global__ void softmax(float* out, const float* in, int columns) {
    in += blockIdx.x * columns;
    out += blockIdx.x * columns;
    float top = -INFINITY, sum = 0;
    for (int c = threadIdx.x; c < columns; c += 32) top = fmaxf(top, in[c]);
    for (int d = 16; d > 0; d /= 2) top = fmaxf(top, __shfl_xor_sync(0xffffffff, top, d));
    for (int c = threadIdx.x; c < columns; c += 32) sum += expf(in[c] - top);
    for (int d = 16; d > 0; d /= 2) sum += __shfl_xor_sync(0xffffffff, sum, d);
    for (int c = threadIdx.x; c < columns; c += 32) out[c] = expf(in[c] - top) / sum;
}

#include <mma.h>
__global__ void linear(float* out, const half* x, const half* weight, int k, int n) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> sum;
    int row = 16 * blockIdx.y, column = 16 * blockIdx.x;
    fill_fragment(sum, 0.0f);
    for (int start = 0; start < k; start += 16) {
        load_matrix_sync(a, x + row * k + start, k);
        load_matrix_sync(b, weight + column * k + start, k);
        mma_sync(sum, a, b, sum);
    }
    store_matrix_sync(out + row * n + column, sum, n, mem_row_major);
}
