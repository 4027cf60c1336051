# Python's nvtx package, which has no build for the toolchain's Python.
channels: [conda-forge]
dependencies:
  - python=3.11
  - nvtx
