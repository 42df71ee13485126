"""Answers in Numba to all the lessons' exercises that ask for a kernel without tensor cores."""

import math

from numba import cuda, float32, int32

ALL_LANES = 0xFFFFFFFF


@cuda.jit
def reverse(out, x, n):
    for i in range(cuda.grid(1), n, cuda.gridsize(1)):
        out[i] = x[n - 1 - i]


@cuda.jit
def group_sums(out, x, groups):
    for group in range(cuda.grid(1), groups, cuda.gridsize(1)):
        total = float32(0)
        for k in range(4):
            total += x[4 * group + k]
        out[group] = total


@cuda.jit
def blur(out, image, width, height):
    x, y = cuda.grid(2)
    if x < width and y < height:
        total = float32(0)
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                total += image[min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1)]
        out[y, x] = total / 9


@cuda.jit
def settle(out, x, n, rounds):
    t = cuda.threadIdx.x
    i = cuda.blockIdx.x * 256 + t % 128 * 2 + t // 128
    if i < n:
        value = x[i]
        if t < 128:
            for _ in range(rounds):
                value = value * float32(0.99) + float32(0.5)
        else:
            for _ in range(rounds):
                value += float32(1) / value
        out[i] = value


@cuda.jit
def scale_rows(out, matrix, factors, rows, columns):
    for i in range(cuda.grid(1), rows * columns, cuda.gridsize(1)):
        row, column = i // columns, i % columns
        out[row, column] = matrix[row, column] * factors[row]


@cuda.jit
def matmul(c, a, b, m, k, n):
    left = cuda.shared.array((16, 16), float32)
    right = cuda.shared.array((16, 16), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    column, row = cuda.grid(2)
    total = float32(0)
    for start in range(0, k, 16):
        left[y, x] = a[row, start + x] if row < m and start + x < k else 0
        right[y, x] = b[start + y, column] if start + y < k and column < n else 0
        cuda.syncthreads()
        for i in range(16):
            total += left[y, i] * right[i, x]
        cuda.syncthreads()
    if row < m and column < n:
        c[row, column] = total


@cuda.jit
def transpose(out, matrix, rows, columns):
    tile = cuda.shared.array((32, 33), float32)
    x, left, top = cuda.threadIdx.x, cuda.blockIdx.x * 32, cuda.blockIdx.y * 32
    for y in range(cuda.threadIdx.y, 32, 8):
        if top + y < rows and left + x < columns:
            tile[y, x] = matrix[top + y, left + x]
    cuda.syncthreads()
    for y in range(cuda.threadIdx.y, 32, 8):
        if left + y < columns and top + x < rows:
            out[left + y, top + x] = tile[x, y]


@cuda.jit(device=True)
def warp_max(value):
    for distance in (16, 8, 4, 2, 1):
        value = max(value, cuda.shfl_xor_sync(ALL_LANES, value, distance))
    return value


@cuda.jit(device=True)
def warp_sum(value):
    for distance in (16, 8, 4, 2, 1):
        value += cuda.shfl_xor_sync(ALL_LANES, value, distance)
    return value


@cuda.jit
def block_max(out, x, n):
    warps = cuda.shared.array(8, float32)
    i, t = cuda.grid(1), cuda.threadIdx.x
    largest = warp_max(x[i] if i < n else float32(-math.inf))
    if t % 32 == 0:
        warps[t // 32] = largest
    cuda.syncthreads()
    if t < 32:
        largest = warp_max(warps[t % 8])
        if t == 0:
            out[cuda.blockIdx.x] = largest


@cuda.jit
def histogram(counts, data, n):
    own = cuda.shared.array(256, int32)
    for i in range(cuda.threadIdx.x, 256, cuda.blockDim.x):
        own[i] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), n, cuda.gridsize(1)):
        cuda.atomic.add(own, data[i], 1)
    cuda.syncthreads()
    for i in range(cuda.threadIdx.x, 256, cuda.blockDim.x):
        cuda.atomic.add(counts, i, own[i])


@cuda.jit
def offsets(out, x, n):
    sums = cuda.shared.array(128, int32)
    i, t = cuda.grid(1), cuda.threadIdx.x
    own = x[i] if i < n else 0
    sums[t] = own
    for step in range(7):
        cuda.syncthreads()
        before = sums[t - (1 << step)] if t >= 1 << step else 0
        cuda.syncthreads()
        sums[t] += before
    if i < n:
        out[i] = sums[t] - own


@cuda.jit
def powers(out, x, n, terms):
    i = cuda.grid(1)
    if i < n:
        value, total = x[i], float32(0)
        for _ in range(terms):
            total = total * value + float32(1)
        out[i] = total


@cuda.jit
def softmax(out, scores, columns):
    row, lane = cuda.blockIdx.x, cuda.threadIdx.x
    largest, total = float32(-math.inf), float32(0)
    for i in range(lane, columns, 32):
        largest = max(largest, scores[row, i])
    largest = warp_max(largest)
    for i in range(lane, columns, 32):
        total += math.exp(scores[row, i] - largest)
    total = warp_sum(total)
    for i in range(lane, columns, 32):
        out[row, i] = math.exp(scores[row, i] - largest) / total
