"""The programs that these tests record, and the stand-ins that they run on."""

from stand_ins import LIVE

SERVING = LIVE / "serving"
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
