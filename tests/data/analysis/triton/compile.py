"""Compiles kernels of bench/pairs/triton_pairs.py for an H100, into this folder. It needs Triton,
but no GPU. The cubins here are Triton 3.6's.

usage: compile.py FOLDER_OF_THE_PAIRS
"""

import importlib
import lzma
import sys
from pathlib import Path

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

# Each kernel with the type of its pointers, its warps and its constants.
KERNELS = {
    "tiles_of_16": ("multiply", "fp16", 4, {"SIDE": 16, "DEPTH": 16, "PRECISION": "tf32"}),
    "tiles_of_32": ("multiply", "fp16", 4, {"SIDE": 32, "DEPTH": 32, "PRECISION": "tf32"}),
    "tiles_of_128": ("multiply", "fp16", 8, {"SIDE": 128, "DEPTH": 64, "PRECISION": "tf32"}),
    "odd_tiles_of_128": ("multiply", "fp16", 8, {"SIDE": 128, "DEPTH": 64, "PRECISION": "tf32"}),
    "blocks_of_64": ("add", "fp32", 4, {"BLOCK": 64}),
    "softmax_in_passes": ("softmax_in_passes", "fp32", 4, {"BLOCK": 1024}),
    "norms_by_column": ("norms_by_column", "fp32", 4, {"ROWS": 128}),
}
INTEGERS = {"n", "columns"}

sys.path.insert(0, sys.argv[1])
pairs = importlib.import_module("triton_pairs")
for file, (name, real, warps, constants) in KERNELS.items():
    kernel = getattr(pairs, name)
    types = {each: "i32" if each in INTEGERS else f"*{real}" for each in kernel.arg_names}
    unaligned = set(constants) | (INTEGERS if file.startswith("odd_") else set())
    given = [at for at, each in enumerate(kernel.arg_names) if each not in unaligned]
    source = ASTSource(
        kernel,
        types | dict.fromkeys(constants, "constexpr"),
        constants,
        {(at,): [["tt.divisibility", 16]] for at in given},
    )
    compiled = triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": warps})
    Path(__file__).with_name(f"{file}.cubin.xz").write_bytes(lzma.compress(compiled.asm["cubin"]))
