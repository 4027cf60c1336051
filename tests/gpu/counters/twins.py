"""Modules whose kernels share a name. Each is launched with as many blocks as it has stores."""

from ctypes import CDLL, byref, c_void_p, pointer

cuda = CDLL("libcuda.so.1")


def call(name, *arguments):
    assert getattr(cuda, name)(*arguments) == 0, name


def load(stores):
    body = "".join(f"st.global.u32 [%out + {128 * at}], 1;\n" for at in range(stores))
    ptx = f""".version 7.0
        .target sm_75
        .address_size 64
        .visible .entry twin(.param .u64 out) {{
          .reg .u64 %out;
          ld.param.u64 %out, [out];
          {body}
          ret;
        }}"""
    module = c_void_p()
    call("cuModuleLoadData", byref(module), ptx.encode())
    return module


def launch(module, blocks):
    kernel = c_void_p()
    call("cuModuleGetFunction", byref(kernel), module, b"twin")
    call("cuLaunchKernel", kernel, blocks, 1, 1, 32, 1, 1, 0, None, pointer(pointer(memory)), None)
    call("cuCtxSynchronize")


context, memory = c_void_p(), c_void_p()
call("cuInit", 0)
call("cuDevicePrimaryCtxRetain", byref(context), 0)
call("cuCtxSetCurrent", context)
call("cuMemAlloc_v2", byref(memory), 4096)
first, second, third = load(1), load(2), load(3)
call("cuModuleUnload", third)
launch(first, 1)
launch(second, 2)
call("cuModuleUnload", first)
launch(load(4), 4)
