"""Programs to record, and the environments that select the stand-ins for the driver's libraries."""

from harness import ALL_TAPE, BUILD, PLAY

# With harness.STAND_IN, a CUDA program of 12 kernels.
TOUR = [PLAY, ALL_TAPE]

LIVE = BUILD / "tests" / "record" / "live"
NVML = {"LD_LIBRARY_PATH": str(LIVE / "nvml")}
PM = {
    "LD_LIBRARY_PATH": f"{LIVE}/nvml:{LIVE}/pm",
    "WARPGLASS_CUDA_PATH": str(LIVE / "pm"),
    "LD_PRELOAD": str(LIVE / "pm" / "libcuda.so.1"),
}
