// Kernels with the signs of a fault whose fix would not help them.

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// A thread for each row, but integer arithmetic takes the time.
extern "C" __global__ void hash_rows(const unsigned* in, unsigned* out, int n) {
  unsigned hash = 0;
  for (int at = 0; at < n; ++at) {
    hash ^= in[size_t(thread_index()) * n + at];
#pragma unroll
    for (int round = 0; round < 32; ++round) {
      hash = (hash ^ hash >> 15) * 0x2c1b3c6dU;
    }
  }
  out[thread_index()] = hash;
}

// Two loops over the same bytes, but those are a table that all blocks share.
extern "C" __global__ void rank_in_table(const float* table, float* out, int n) {
  float largest = thread_index();
  for (int at = threadIdx.x; at < n; at += blockDim.x) {
    largest = fmaxf(largest, table[at]);
  }
  int count = 0;
  for (int at = threadIdx.x; at < n; at += blockDim.x) {
    count += 2 * table[at] > largest;
  }
  out[thread_index()] = count;
}

// A thread for each row of the input, which is a column of the output.
extern "C" __global__ void transpose_by_thread(const float* in, float* out, int n) {
  for (int at = 0; at < n; ++at) {
    out[size_t(at) * n + thread_index()] = in[size_t(thread_index()) * n + at];
  }
}

// Each thread has a sector to itself, but it walks down a column, which its block shares.
extern "C" __global__ void sum_column_by_block(const float* in, float* out, int rows) {
  float sum = 0;
  for (int row = threadIdx.x; row < rows; row += blockDim.x) {
    sum += in[row * gridDim.x + blockIdx.x];
  }
  out[thread_index()] = sum;
}

// A block ends with a tree of barriers, but drawing the random numbers takes the time.
extern "C" __global__ void count_draws(const unsigned* seeds, unsigned* out, int n) {
  __shared__ unsigned counts[256];
  unsigned state = seeds[thread_index()];
  unsigned count = 0;
  for (int at = 0; at < n; ++at) {
    state = (state ^ state >> 15) * 0x2c1b3c6dU;
    count += state >> 31;
  }
  counts[threadIdx.x] = count;
  for (unsigned half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) {
      counts[threadIdx.x] += counts[threadIdx.x + half];
    }
  }
  if (threadIdx.x == 0) {
    out[blockIdx.x] = counts[0];
  }
}

// One word is stored again and again, but it is a flag that all threads share, and no sum.
extern "C" __global__ void raise_flag(const float* in, int* flag) {
  *flag = in[thread_index()] > 0;
}

// Each result is stored many times, but as one of a whole array that is swept again and again.
extern "C" __global__ void sweep_in_place(const float* in, float* out, int sweeps, int rows) {
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (int row = 0; row < rows; ++row) {
      out[row * gridDim.x * blockDim.x + thread_index()] *= in[sweep];
    }
  }
}

// These two look like two faults, and have one fix.
__device__ float waves(float x) {
  for (int round = 0; round < 16; ++round) {
    x = sinf(x) + cosf(x);
  }
  return x;
}
extern "C" __global__ void waves_up(const float* in, float* out) {
  out[thread_index()] = waves(in[thread_index()]) + 1;
}
extern "C" __global__ void waves_down(const float* in, float* out) {
  out[thread_index()] = waves(in[thread_index()]) - 1;
}
