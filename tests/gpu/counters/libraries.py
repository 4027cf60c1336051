"""Kernels of cuBLAS, Triton and NVRTC whose work is known. It prints "right" if the results are."""

import cupy
import torch
import triton
import triton.language as tl

SIZE = 4096
HEADS, TOKENS, WIDTH = 64, 4096, 128


@triton.autotune([triton.Config({"BLOCK": block}) for block in (32, 1024)], key=[])
@triton.jit
def tuned_add(source, target, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + offsets, tl.load(source + offsets) + 1)


@triton.jit
def attention(q, k, v, out, N: tl.constexpr, D: tl.constexpr, M: tl.constexpr, B: tl.constexpr):
    head = tl.program_id(1) * N * D
    rows = head + (tl.program_id(0) * M + tl.arange(0, M))[:, None] * D + tl.arange(0, D)
    queries = tl.load(q + rows)
    largest = tl.full([M], -1e30, tl.float32)
    total = tl.zeros([M], tl.float32)
    weighted = tl.zeros([M, D], tl.float32)
    for start in range(0, N, B):
        tile = head + (start + tl.arange(0, B))[:, None] * D + tl.arange(0, D)
        scores = tl.dot(queries, tl.trans(tl.load(k + tile))) * 0.1275
        new_largest = tl.maximum(largest, tl.max(scores, 1))
        weights = tl.exp2(scores - new_largest[:, None])
        rescale = tl.exp2(largest - new_largest)
        total = total * rescale + tl.sum(weights, 1)
        weighted = tl.dot(weights.to(tl.float16), tl.load(v + tile), weighted * rescale[:, None])
        largest = new_largest
    tl.store(out + rows, (weighted / total[:, None]).to(tl.float16))


COMPILED = r"""
extern "C" __global__ void compiled_double(float* values) {
  values[blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}"""

single = torch.ones(SIZE, SIZE, device="cuda")
half = single.bfloat16()
added = torch.empty_like(single)
q, k, v, out = (torch.randn(HEADS, TOKENS, WIDTH, device="cuda").half() for _ in range(4))
doubled = cupy.ones(1 << 20, dtype=cupy.float32)


def attend():
    attention[TOKENS // 128, HEADS](q, k, v, out, TOKENS, WIDTH, 128, 64, num_warps=8, num_stages=3)


if __name__ == "__main__":
    with torch.cuda.nvtx.range("measured"):
        products = [half @ half, single @ single]
        tuned_add[lambda meta: (SIZE * SIZE // meta["BLOCK"],)](single, added)
        attend()
        cupy.RawKernel(COMPILED, "compiled_double", options=("-lineinfo",))(
            (4096,), (256,), (doubled,)
        )
    results = [product[0, 0].item() for product in products] + [
        added[5, 5].item(),
        float(doubled[7]),
    ]
    print(
        "right" if results == [SIZE, SIZE, 2, 2] else "wrong", tuned_add.best_config.kwargs["BLOCK"]
    )
