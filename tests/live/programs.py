"""The programs that these tests record, and the stand-ins that they run on."""

from harness import BUILD

LIVE = BUILD / "tests" / "live"
SERVING = LIVE / "serving"
NVML = {"LD_LIBRARY_PATH": str(LIVE / "nvml")}
DRIVER = LIVE / "launches" / "libcuda.so.1"
LAUNCHES = f"""
import ctypes
cuda = ctypes.CDLL("{DRIVER}")
cuda.cuInit(0)
for size in (1, 2, 3):
    cuda.launch(b"_Z7forwardPf", size)
    cuda.launch(b"_Z8backwardPf", size)
    cuda.synchronize()
"""
STAND_IN = {"WARPGLASS_CUPTI": str(DRIVER)}
