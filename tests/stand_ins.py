"""Where the stand-ins for NVIDIA's libraries are, and the environments that select them."""

from harness import BUILD, DATA

PLAY = BUILD / "tests" / "recording" / "play"
ANNOTATED = BUILD / "tests" / "recording" / "annotated"
TOUR_TAPE = DATA / "recording" / "all.tape"
WINDOWS_TAPE = DATA / "recording" / "windows.tape"
# A CUDA program of 12 kernels, as far as the collector can tell.
TOUR = [PLAY, TOUR_TAPE]

LIVE = BUILD / "tests" / "live"
CUPTI = {"WARPGLASS_CUPTI": str(BUILD / "tests" / "recording" / "libstand_in_cupti.so")}
NVML = {"LD_LIBRARY_PATH": str(LIVE / "nvml")}
PM = {"LD_LIBRARY_PATH": f"{LIVE}/nvml:{LIVE}/pm", "WARPGLASS_CUDA_PATH": str(LIVE / "pm")}
