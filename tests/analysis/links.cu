// Kernels that can and cannot be links of a chain, over squares of kSide floats.
constexpr int kSide = 4096;
constexpr int kCount = kSide * kSide;

static __device__ int own() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" {

__global__ void square(const float* in, float* out) { out[own()] = in[own()] * in[own()]; }

__global__ void add(const float* in, const float* other, float* out) {
  out[own()] = in[own()] + other[own()];
}

__global__ void halve_by_strides(const float* in, float* out, int count) {
  for (int at = own(); at < count; at += gridDim.x * blockDim.x) {
    out[at] = in[at] / 2;
  }
}

__global__ void copy(const float* in, float* out) { out[own()] = in[own()]; }

__global__ void smooth(const float* in, float* out) {
  const int x = own();
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > 0 && y > 0 && x < kSide - 1 && y < kSide - 1) {
    const int at = y * kSide + x;
    out[at] = (in[at - 1] + in[at + 1] + in[at - kSide] + in[at + kSide]) / 4;
  }
}

__global__ void set_edges(float* out) { out[own()] = out[kCount - kSide + own()] = 1; }

__global__ void sum(const float* in, float* total) {
  float value = in[own()];
  for (int distance = 16; distance > 0; distance /= 2) {
    value += __shfl_down_sync(~0U, value, distance);
  }
  if (threadIdx.x % 32 == 0) {
    atomicAdd(total, value);
  }
}

__global__ void scale(const float* in, const float* factor, float* out) {
  out[own()] = in[own()] * *factor;
}

__global__ void transpose(const float* in, float* out) {
  out[own() % kSide * kSide + own() / kSide] = in[own()];
}

__global__ void reverse(const float* in, float* out) { out[own()] = in[kCount - 1 - own()]; }

__global__ void gather(const float* in, const int* places, float* out) {
  out[own()] = in[places[own()]];
}

__global__ void butterfly(float* values) {
  const float low = values[own()];
  const float high = values[own() + kCount / 2];
  values[own()] = low + high;
  values[own() + kCount / 2] = low - high;
}

__global__ void multiply(const float* left, const float* right, float* out) {
  const int x = own();
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  float value = 0;
  for (int at = 0; at < kSide; ++at) {
    value += left[y * kSide + at] * right[at * kSide + x];
  }
  out[y * kSide + x] = value;
}

}  // extern "C"
