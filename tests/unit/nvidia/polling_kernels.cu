// Kernels for polling_code_test.cpp, which knows from each name what to expect. They are never run.

#include <cooperative_groups.h>

#include <cstdint>

namespace {

constexpr int kTile = 16;

__noinline__ __device__ int peek(volatile int* flag) { return *flag; }

__noinline__ __device__ void await(volatile int* flag) {
  while (*flag == 0) {
  }
}

__noinline__ __device__ float damp(float value) { return value / (1 + value * value); }

}  // namespace

// A kernel that repeats `instruction`, which reads from the address %1 into %0, until it sees 1.
#define POLL_WITH(name, instruction)                                 \
  __global__ void waits_##name(int* flag) {                          \
    int seen = 0;                                                    \
    while (seen != 1) {                                              \
      asm volatile(instruction : "=r"(seen) : "l"(flag) : "memory"); \
    }                                                                \
  }

extern "C" {

POLL_WITH(acquire, "ld.acquire.gpu.global.b32 %0, [%1];")
POLL_WITH(relaxed_block, "ld.relaxed.cta.global.b32 %0, [%1];")
POLL_WITH(relaxed_device, "ld.relaxed.gpu.global.b32 %0, [%1];")
POLL_WITH(relaxed_system, "ld.relaxed.sys.global.b32 %0, [%1];")
POLL_WITH(generic_address, "ld.volatile.b32 %0, [%1];")
POLL_WITH(mapped_register, "ld.mmio.relaxed.sys.global.b32 %0, [%1];")
POLL_WITH(exchange, "atom.global.exch.b32 %0, [%1], 0;")
POLL_WITH(generic_swap, "atom.cas.b32 %0, [%1], 1, 2;")
POLL_WITH(generic_maximum, "atom.max.s32 %0, [%1], 0;")
POLL_WITH(real_sum, "atom.global.add.f32 %0, [%1], 0f00000000;")
POLL_WITH(generic_real_sum, "atom.add.f32 %0, [%1], 0f00000000;")
POLL_WITH(half_sum, "{ .reg .b32 zero; mov.b32 zero, 0; atom.add.noftz.f16x2 %0, [%1], zero; }")
#if __CUDA_ARCH__ >= 900
POLL_WITH(multicast, "multimem.ld_reduce.relaxed.sys.global.add.u32 %0, [%1];")
POLL_WITH(real_multicast, "multimem.ld_reduce.relaxed.sys.global.add.f32 %0, [%1];")
#endif

#if __CUDA_ARCH__ >= 1000
__global__ void waits_256_bits(uint64_t* flags) {
  uint64_t seen[4] = {};
  while ((seen[0] & seen[1] & seen[2] & seen[3]) == 0) {
    asm volatile("ld.relaxed.sys.global.v4.b64 {%0, %1, %2, %3}, [%4];"
                 : "=l"(seen[0]), "=l"(seen[1]), "=l"(seen[2]), "=l"(seen[3])
                 : "l"(flags)
                 : "memory");
  }
}

__global__ void ends_copy_256_bits(const ulonglong4_32a* from, ulonglong4_32a* to, int count) {
  for (int at = threadIdx.x; at < count; at += blockDim.x) {
    to[at] = from[at];
  }
}
#endif

__global__ void waits_volatile(volatile int* flag) {
  while (*flag == 0) {
  }
}

__global__ void waits_lock(int* lock, int* total) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  *total += 1;
  atomicExch(lock, 0);
}

// Without the sleep, the compiler drops this loop.
__global__ void waits_uncached(int* flag) {
  while (__ldcv(flag) == 0) {
    __nanosleep(10);
  }
}

__global__ void waits_in_l2(int* flag) {
  while (__ldcg(flag) == 0) {
    __nanosleep(10);
  }
}

__global__ void waits_asleep(volatile int* flag) {
  for (unsigned ns = 8; *flag == 0; ns = min(2 * ns, 1024U)) {
    __nanosleep(ns);
  }
}

__global__ void waits_behind_fence(int* flag) {
  while (*flag == 0) {
    __threadfence();
  }
}

__global__ void waits_around_call(int* flag) {
  while (peek(flag) == 0) {
  }
}

__global__ void waits_inside_call(int* flag) { await(flag); }

__global__ void waits_for_grid(int* values) {
  values[blockIdx.x] = 1;
  cooperative_groups::this_grid().sync();
  values[blockIdx.x] += values[0];
}

// Without the fence, the compiler reads the surface once, before the loop.
__global__ void waits_on_surface(cudaSurfaceObject_t surface) {
  while (surf1Dread<int>(surface, 0) == 0) {
    __threadfence_block();
  }
}

// The loop is closed by a jump table alone.
__global__ void waits_through_table(volatile int* flag, int choice) {
  asm volatile(
      "{ .reg .b32 seen;\n"
      "targets: .branchtargets again, first, second, third, done;\n"
      "again: ld.volatile.global.b32 seen, [%0];\n"
      "min.u32 seen, seen, %1;\n"
      "brx.idx.uni seen, targets;\n"
      "first: st.global.b32 [%0 + 4], seen; bra done;\n"
      "second: st.global.b32 [%0 + 8], seen; bra done;\n"
      "third: st.global.b32 [%0 + 12], seen;\n"
      "done: }" ::"l"(flag),
      "r"(choice)
      : "memory");
}

// A persistent kernel, whose loop is too long for the low bits of a branch's offset.
__global__ void waits_between_jobs(volatile int* has_job, float* values) {
  float value = values[threadIdx.x];
  while (*has_job != 0) {
#pragma unroll
    for (int term = 0; term < 300; ++term) {
      value = value * value + term;
    }
  }
  values[threadIdx.x] = value;
}

__global__ void waits_for_ever(int* beats) {
  while (true) {
    atomicAdd(beats, 1);
  }
}

__global__ void ends_vector_add(const float* a, const float* b, float* sum) {
  sum[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
}

__global__ void ends_grid_stride(const float* __restrict__ x, float* y, int count) {
  for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < count; at += gridDim.x * blockDim.x) {
    y[at] += 2 * x[at];
  }
}

__global__ void ends_tiled_matmul(const float* a, const float* b, float* product, int size) {
  __shared__ float a_tile[kTile][kTile];
  __shared__ float b_tile[kTile][kTile];
  const int row = blockIdx.y * kTile + threadIdx.y;
  const int column = blockIdx.x * kTile + threadIdx.x;
  float sum = 0;
  for (int start = 0; start < size; start += kTile) {
    a_tile[threadIdx.y][threadIdx.x] = a[row * size + start + threadIdx.x];
    b_tile[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * size + column];
    __syncthreads();
    for (int at = 0; at < kTile; ++at) {
      sum += a_tile[threadIdx.y][at] * b_tile[at][threadIdx.x];
    }
    __syncthreads();
  }
  product[row * size + column] = sum;
}

__global__ void ends_reduction(const float* values, int count, float* total) {
  float sum = 0;
  for (int at = threadIdx.x; at < count; at += blockDim.x) {
    sum += values[at];
  }
  for (int lanes = 16; lanes > 0; lanes /= 2) {
    sum += __shfl_down_sync(~0U, sum, lanes);
  }
  if (threadIdx.x % 32 == 0) {
    atomicAdd(total, sum);
  }
}

__global__ void ends_reading_once(volatile int* count, float* values) {
  const int end = *count;
  for (int at = threadIdx.x; at < end; at += blockDim.x) {
    values[at] *= 2;
  }
}

__global__ void ends_after_calls(float* values, int count) {
  for (int at = threadIdx.x; at < count; at += blockDim.x) {
    values[at] = damp(values[at]);
  }
}

}  // extern "C"
