// Slow CUDA kernels as people write them, each with its usual fix. The tests step through their
// code too, and so find them by their plain names.
#include "pairs.cuh"

using pairs::floats;

constexpr int kBlock = 256;
constexpr int kWarp = 32;
constexpr int kSide = 2048;   // Of the matmuls.
constexpr int kRows = 16384;  // Of the other matrices.
constexpr int kColumns = 4096;
constexpr int kItems = kRows * kColumns;

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

struct Sum {
  __device__ float operator()(float a, float b) const { return a + b; }
};
struct Largest {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

template <class Join>
__device__ float over_warp(float value, Join join) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value = join(value, __shfl_xor_sync(~0U, value, distance));
  }
  return value;
}

template <class Join>
__device__ float over_block(float value, Join join) {
  __shared__ float parts[kBlock / kWarp];
  value = over_warp(value, join);
  __syncthreads();
  if (threadIdx.x % kWarp == 0) {
    parts[threadIdx.x / kWarp] = value;
  }
  __syncthreads();
  value = parts[0];
  for (int warp = 1; warp < kBlock / kWarp; ++warp) {
    value = join(value, parts[warp]);
  }
  return value;
}

// Matmuls

extern "C" __global__ void multiply_plainly(const float* a, const float* b, float* c, int n) {
  const int column = thread_index();
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    sum += a[row * n + k] * b[k * n + column];
  }
  c[row * n + column] = sum;
}

// A block of 16 by 16 threads, each with Down by Across results.
template <int Down, int Across>
__device__ void multiply_in_tiles(const float* a, const float* b, float* c, int n) {
  constexpr int kThreads = 16;
  __shared__ float left[kThreads * Down][kThreads];
  __shared__ float right[kThreads][kThreads * Across];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int column = blockIdx.x * kThreads * Across + x;
  const int row = blockIdx.y * kThreads * Down + y;
  float sums[Down][Across] = {};
  for (int start = 0; start < n; start += kThreads) {
    for (int i = 0; i < Down; ++i) {
      left[y + i * kThreads][x] = a[(row + i * kThreads) * n + start + x];
    }
    for (int j = 0; j < Across; ++j) {
      right[y][x + j * kThreads] = b[(start + y) * n + column + j * kThreads];
    }
    __syncthreads();
    for (int k = 0; k < kThreads; ++k) {
      for (int i = 0; i < Down; ++i) {
        for (int j = 0; j < Across; ++j) {
          sums[i][j] += left[y + i * kThreads][k] * right[k][x + j * kThreads];
        }
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < Down; ++i) {
    for (int j = 0; j < Across; ++j) {
      c[(row + i * kThreads) * n + column + j * kThreads] = sums[i][j];
    }
  }
}

extern "C" __global__ void multiply_1_by_1(const float* a, const float* b, float* c, int n) {
  multiply_in_tiles<1, 1>(a, b, c, n);
}
extern "C" __global__ void multiply_8_by_1(const float* a, const float* b, float* c, int n) {
  multiply_in_tiles<8, 1>(a, b, c, n);
}
extern "C" __global__ void multiply_8_by_8(const float* a, const float* b, float* c, int n) {
  multiply_in_tiles<8, 8>(a, b, c, n);
}

static pairs::Step matmul(bool fixed, decltype(&multiply_plainly) slow, int rows_a_thread) {
  const float* a = floats(kSide * kSide);
  const float* b = floats(kSide * kSide);
  float* c = floats(kSide * kSide);
  const auto kernel = fixed ? multiply_8_by_8 : slow;
  const dim3 grid(kSide / 16 / (fixed ? 8 : 1), kSide / 16 / (fixed ? 8 : rows_a_thread));
  return {[=] { kernel<<<grid, dim3(16, 16)>>>(a, b, c, kSide); }, c, kSide * kSide};
}

PAIR(matmul_plain, "small-tiles") { return matmul(fixed, multiply_plainly, 1); }
PAIR(matmul_shared, "small-tiles") { return matmul(fixed, multiply_1_by_1, 1); }
PAIR(matmul_columns, "small-tiles") { return matmul(fixed, multiply_8_by_1, 8); }

// Rows

extern "C" __global__ void softmax_by_thread(const float* in, float* out, int columns) {
  const size_t row = size_t(thread_index()) * columns;
  float top = -INFINITY;
  for (int at = 0; at < columns; ++at) {
    top = fmaxf(top, in[row + at]);
  }
  float sum = 0;
  for (int at = 0; at < columns; ++at) {
    sum += __expf(in[row + at] - top);
  }
  const float scale = 1 / sum;
  for (int at = 0; at < columns; ++at) {
    out[row + at] = __expf(in[row + at] - top) * scale;
  }
}

extern "C" __global__ void softmax_in_passes(const float* in, float* out, int columns) {
  const size_t row = size_t(blockIdx.x) * columns;
  float top = -INFINITY;
  for (int at = threadIdx.x; at < columns; at += kBlock) {
    top = fmaxf(top, in[row + at]);
  }
  top = over_block(top, Largest());
  float sum = 0;
  for (int at = threadIdx.x; at < columns; at += kBlock) {
    sum += __expf(in[row + at] - top);
  }
  const float scale = 1 / over_block(sum, Sum());
  for (int at = threadIdx.x; at < columns; at += kBlock) {
    out[row + at] = __expf(in[row + at] - top) * scale;
  }
}

template <int Columns>
__device__ void softmax_in_registers(const float* in, float* out) {
  const size_t first = size_t(blockIdx.x) * Columns + threadIdx.x;
  float values[Columns / kBlock];
  float top = -INFINITY;
#pragma unroll
  for (int i = 0; i < Columns / kBlock; ++i) {
    values[i] = in[first + i * kBlock];
    top = fmaxf(top, values[i]);
  }
  top = over_block(top, Largest());
  float sum = 0;
#pragma unroll
  for (float& value : values) {
    value = __expf(value - top);
    sum += value;
  }
  const float scale = 1 / over_block(sum, Sum());
#pragma unroll
  for (int i = 0; i < Columns / kBlock; ++i) {
    out[first + i * kBlock] = values[i] * scale;
  }
}

extern "C" __global__ void softmax_held(const float* in, float* out) {
  softmax_in_registers<kColumns>(in, out);
}
extern "C" __global__ void softmax_held_long(const float* in, float* out) {
  softmax_in_registers<4 * kColumns>(in, out);
}

// A step from one matrix to another of its size.
static pairs::Step mapping(const std::function<void(const float*, float*)>& launch) {
  const float* in = floats(kItems);
  float* out = floats(kItems);
  return {[=] { launch(in, out); }, out, kRows};
}

PAIR(softmax_rows, "thread-per-row") {
  return mapping([=](const float* in, float* out) {
    if (fixed) {
      softmax_held<<<kRows, kBlock>>>(in, out);
    } else {
      softmax_by_thread<<<kRows / kBlock, kBlock>>>(in, out, kColumns);
    }
  });
}

PAIR(softmax_passes, "repeated-passes") {
  return mapping([=](const float* in, float* out) {
    if (fixed) {
      softmax_held_long<<<kRows / 4, kBlock>>>(in, out);
    } else {
      softmax_in_passes<<<kRows / 4, kBlock>>>(in, out, 4 * kColumns);
    }
  });
}

// `threads` of them share a row.
template <class Reduce>
__device__ void normalize(const float* in, float* out, int columns, int threads, Reduce reduce) {
  const size_t row = size_t(thread_index() / threads) * columns;
  float sum = 0;
  float squares = 0;
  for (int at = thread_index() % threads; at < columns; at += threads) {
    sum += in[row + at];
    squares += in[row + at] * in[row + at];
  }
  const float mean = reduce(sum) / columns;
  const float scale = rsqrtf(reduce(squares) / columns - mean * mean + 1e-5F);
  for (int at = thread_index() % threads; at < columns; at += threads) {
    out[row + at] = (in[row + at] - mean) * scale;
  }
}

extern "C" __global__ void normalize_by_thread(const float* in, float* out, int columns) {
  normalize(in, out, columns, 1, [](float sum) { return sum; });
}
extern "C" __global__ void normalize_by_warp(const float* in, float* out, int columns) {
  normalize(in, out, columns, kWarp, [](float sum) { return over_warp(sum, Sum()); });
}

PAIR(layer_norm_rows, "thread-per-row") {
  constexpr int kWidth = 512;
  const auto kernel = fixed ? normalize_by_warp : normalize_by_thread;
  const int blocks = kItems / kWidth * (fixed ? kWarp : 1) / kBlock;
  return mapping([=](const float* in, float* out) { kernel<<<blocks, kBlock>>>(in, out, kWidth); });
}

extern "C" __global__ void apply_by_thread(const float* matrix, const float* x, float* y, int n) {
  float sum = 0;
  for (int at = 0; at < n; ++at) {
    sum += matrix[size_t(thread_index()) * n + at] * x[at];
  }
  y[thread_index()] = sum;
}

extern "C" __global__ void apply_by_warp(const float* matrix, const float* x, float* y, int n) {
  const int row = thread_index() / kWarp;
  float sum = 0;
  for (int at = threadIdx.x % kWarp; at < n; at += kWarp) {
    sum += matrix[size_t(row) * n + at] * x[at];
  }
  sum = over_warp(sum, Sum());
  if (threadIdx.x % kWarp == 0) {
    y[row] = sum;
  }
}

PAIR(matrix_vector, "thread-per-row") {
  const float* x = floats(kColumns);
  const auto kernel = fixed ? apply_by_warp : apply_by_thread;
  const int blocks = kRows * (fixed ? kWarp : 1) / kBlock;
  return mapping(
      [=](const float* in, float* y) { kernel<<<blocks, kBlock>>>(in, x, y, kColumns); });
}

// Each block along y sums `rows` of the rows.
extern "C" __global__ void sum_columns(const float* in, float* sums, int rows, int columns) {
  float sum = 0;
  for (int row = blockIdx.y * rows; row < (blockIdx.y + 1) * rows; ++row) {
    sum += in[size_t(row) * columns + thread_index()];
  }
  atomicAdd(&sums[thread_index()], sum);
}

PAIR(column_sums, "small-grid") {
  const int parts = fixed ? 128 : 1;
  return mapping([=](const float* in, float* sums) {
    cudaMemsetAsync(sums, 0, kColumns * sizeof(float));
    sum_columns<<<dim3(kColumns / kBlock, parts), kBlock>>>(in, sums, kRows / parts, kColumns);
  });
}

// Access patterns

extern "C" __global__ void transpose_directly(const float* in, float* out, int n) {
  for (int row = blockIdx.y * kWarp + threadIdx.y; row < (blockIdx.y + 1) * kWarp; row += 8) {
    out[thread_index() * n + row] = in[row * n + thread_index()];
  }
}

template <int Padding>
__device__ void transpose_in_tiles(const float* in, float* out, int n) {
  __shared__ float tile[kWarp][kWarp + Padding];
  for (int i = 0; i < kWarp; i += 8) {
    tile[threadIdx.y + i][threadIdx.x] =
        in[(blockIdx.y * kWarp + threadIdx.y + i) * n + thread_index()];
  }
  __syncthreads();
  for (int i = 0; i < kWarp; i += 8) {
    out[(blockIdx.x * kWarp + threadIdx.y + i) * n + blockIdx.y * kWarp + threadIdx.x] =
        tile[threadIdx.x][threadIdx.y + i];
  }
}

extern "C" __global__ void transpose_tiled(const float* in, float* out, int n) {
  transpose_in_tiles<0>(in, out, n);
}
extern "C" __global__ void transpose_padded(const float* in, float* out, int n) {
  transpose_in_tiles<1>(in, out, n);
}

static pairs::Step transposing(decltype(&transpose_padded) kernel) {
  constexpr int kSquare = 8192;
  return mapping([=](const float* in, float* out) {
    kernel<<<dim3(kSquare / kWarp, kSquare / kWarp), dim3(kWarp, 8)>>>(in, out, kSquare);
  });
}

PAIR(transpose, "uncoalesced-access") {
  return transposing(fixed ? transpose_padded : transpose_directly);
}
PAIR(transpose_banks, "bank-conflicts") {
  return transposing(fixed ? transpose_padded : transpose_tiled);
}

// Of each particle's 16 fields it uses two, which lie `field` apart.
extern "C" __global__ void drift(float* particles, int particle, int field) {
  particles[thread_index() * particle] += 1e-3F * particles[thread_index() * particle + field];
}

PAIR(structures, "uncoalesced-access") {
  constexpr int kFields = 16;
  constexpr int kParticles = 2 * kItems / kFields;
  float* particles = floats(2 * kItems);
  return {[=] {
    drift<<<kParticles / kBlock, kBlock>>>(particles, fixed ? 1 : kFields, fixed ? kParticles : 3);
  }};
}

extern "C" __global__ void invert_bytes(const unsigned char* in, unsigned char* out) {
  out[thread_index()] = 255 - in[thread_index()];
}
extern "C" __global__ void invert_words(const uint4* in, uint4* out) {
  const uint4 pixels = in[thread_index()];
  out[thread_index()] = {~pixels.x, ~pixels.y, ~pixels.z, ~pixels.w};
}

PAIR(image_bytes, "narrow-access") {
  return mapping([=](const float* in, float* out) {
    if (fixed) {
      invert_words<<<kItems / 4 / kBlock, kBlock>>>((const uint4*)in, (uint4*)out);
    } else {
      invert_bytes<<<kItems / kBlock * 4, kBlock>>>((const unsigned char*)in, (unsigned char*)out);
    }
  });
}

extern "C" __global__ void scale_each(const float* in, float* out) {
  out[thread_index()] = 2 * in[thread_index()];
}
extern "C" __global__ void scale_fours(const float4* in, float4* out) {
  const float4 x = in[thread_index()];
  out[thread_index()] = {2 * x.x, 2 * x.y, 2 * x.z, 2 * x.w};
}

PAIR(warp_sized_blocks, "tiny-blocks") {
  return mapping([=](const float* in, float* out) {
    if (fixed) {
      scale_fours<<<kItems / 4 / kBlock, kBlock>>>((const float4*)in, (float4*)out);
    } else {
      scale_each<<<kItems / kWarp, kWarp>>>(in, out);
    }
  });
}

// Atomics

constexpr int kStridingBlocks = 2048;

extern "C" __global__ void square_and_add(const float* in, float* total) {
  atomicAdd(total, in[thread_index()] * in[thread_index()]);
}
extern "C" __global__ void square_and_reduce(const float* in, float* total, int count) {
  float sum = 0;
  for (int at = thread_index(); at < count; at += gridDim.x * kBlock) {
    sum += in[at] * in[at];
  }
  sum = over_block(sum, Sum());
  if (threadIdx.x == 0) {
    atomicAdd(total, sum);
  }
}

PAIR(atomic_sum, "atomic-contention") {
  constexpr int kCount = 1 << 21;
  const float* in = floats(kCount);
  float* total = floats(1);
  const auto step = [=] {
    if (fixed) {
      square_and_reduce<<<kStridingBlocks / 4, kBlock>>>(in, total, kCount);
    } else {
      square_and_add<<<kCount / kBlock, kBlock>>>(in, total);
    }
  };
  return {step, total, 1};
}

extern "C" __global__ void count_globally(const float* in, int* bins) {
  atomicAdd(&bins[int(in[thread_index()] * kBlock)], 1);
}
extern "C" __global__ void count_in_blocks(const float* in, int* bins, int count) {
  __shared__ int own[kBlock];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int at = thread_index(); at < count; at += gridDim.x * kBlock) {
    atomicAdd(&own[int(in[at] * kBlock)], 1);
  }
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

PAIR(histogram, "atomic-contention") {
  constexpr int kCount = kItems / 4;
  const float* in = floats(kCount);
  int* bins = (int*)floats(kBlock);
  return {[=] {
    if (fixed) {
      count_in_blocks<<<kStridingBlocks / 2, kBlock>>>(in, bins, kCount);
    } else {
      count_globally<<<kCount / kBlock, kBlock>>>(in, bins);
    }
  }};
}

extern "C" __global__ void sum_by_halving(const float* in, float* sums) {
  __shared__ float values[kBlock];
  values[threadIdx.x] = in[thread_index()];
  for (int half = kBlock / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) {
      values[threadIdx.x] += values[threadIdx.x + half];
    }
  }
  if (threadIdx.x == 0) {
    sums[blockIdx.x] = values[0];
  }
}

PAIR(block_sums, "tiny-blocks") {
  const float* in = floats(kItems);
  float* sums = floats(kItems / kBlock);
  return {[=] {
    if (fixed) {
      square_and_reduce<<<kStridingBlocks, kBlock>>>(in, sums, kItems);
    } else {
      sum_by_halving<<<kItems / kBlock, kBlock>>>(in, sums);
    }
  }};
}

constexpr int kLayers = 64;

extern "C" __global__ void add_layers_in_memory(const float* in, float* out, int layers) {
  out[thread_index()] = 0;
  for (int layer = 0; layer < layers; ++layer) {
    out[thread_index()] += in[layer * gridDim.x * kBlock + thread_index()];
  }
}
extern "C" __global__ void add_layers(const float* in, float* out, int layers) {
  float sum = 0;
  for (int layer = 0; layer < layers; ++layer) {
    sum += in[layer * gridDim.x * kBlock + thread_index()];
  }
  out[thread_index()] = sum;
}

PAIR(stored_sums, "poor-locality") {
  const auto kernel = fixed ? add_layers : add_layers_in_memory;
  return mapping([=](const float* in, float* out) {
    kernel<<<kItems / kLayers / kBlock, kBlock>>>(in, out, kLayers);
  });
}

// Arithmetic

template <class Real>
__global__ void iterate_map(const float* in, float* out, int rounds) {
  Real x = in[thread_index()];
  for (int round = 0; round < rounds; ++round) {
    x = Real(2.5) * x * (1 - x);
  }
  out[thread_index()] = x;
}

PAIR(doubles, "fp64-bound") {
  const auto kernel = fixed ? iterate_map<float> : iterate_map<double>;
  return mapping(
      [=](const float* in, float* out) { kernel<<<kItems / 16 / kBlock, kBlock>>>(in, out, 512); });
}

template <class Constant>
__device__ void relax(const float* in, float* out, int rounds) {
  float x = in[thread_index()];
  for (int round = 0; round < rounds; ++round) {
    x = Constant(0.7) * x + Constant(0.1);
  }
  out[thread_index()] = x;
}
extern "C" __global__ void relax_by_doubles(const float* in, float* out, int rounds) {
  relax<double>(in, out, rounds);
}
extern "C" __global__ void relax_by_floats(const float* in, float* out, int rounds) {
  relax<float>(in, out, rounds);
}

PAIR(double_constants, "fp64-bound") {
  const auto kernel = fixed ? relax_by_floats : relax_by_doubles;
  return mapping(
      [=](const float* in, float* out) { kernel<<<kItems / kBlock, kBlock>>>(in, out, 32); });
}

extern "C" __global__ void waves_exactly(const float* in, float* out, int terms) {
  float sum = 0;
  for (int term = 0; term < terms; ++term) {
    sum += logf(2 + sinf(sum + in[thread_index()]));
  }
  out[thread_index()] = sum;
}
extern "C" __global__ void waves_quickly(const float* in, float* out, int terms) {
  float sum = 0;
  for (int term = 0; term < terms; ++term) {
    sum += __logf(2 + __sinf(sum + in[thread_index()]));
  }
  out[thread_index()] = sum;
}

PAIR(exact_functions, "exact-math") {
  const auto kernel = fixed ? waves_quickly : waves_exactly;
  return mapping(
      [=](const float* in, float* out) { kernel<<<kItems / kBlock, kBlock>>>(in, out, 16); });
}

// Adds a term for each of a grid's three axes, from the flat index.
template <class Index>
__device__ void add_ramps(const float* in, float* out, Index width, Index height, Index depth) {
  for (int part = 0; part < 4; ++part) {
    const Index at = (Index(blockIdx.x) * 4 + part) * kBlock + threadIdx.x;
    out[at] = in[at] + int(at % width + at / width % height + at / width / height % depth);
  }
}

extern "C" __global__ void ramps_of_any_size(const float* in, float* out, long width, long height,
                                             long depth) {
  add_ramps(in, out, width, height, depth);
}
extern "C" __global__ void ramps_of_one_size(const float* in, float* out) {
  add_ramps(in, out, 100U, 60U, 40U);
}

PAIR(index_division, "integer-bound") {
  return mapping([=](const float* in, float* out) {
    if (fixed) {
      ramps_of_one_size<<<kItems / 4 / kBlock, kBlock>>>(in, out);
    } else {
      ramps_of_any_size<<<kItems / 4 / kBlock, kBlock>>>(in, out, 100, 60, 40);
    }
  });
}

TUNED(tuned_stream) { return warp_sized_blocks(true); }
TUNED(tuned_softmax) { return softmax_rows(true); }
TUNED(tuned_reduction) {
  return mapping([](const float* in, float* total) {
    square_and_reduce<<<kStridingBlocks, kBlock>>>(in, total, kItems);
  });
}
