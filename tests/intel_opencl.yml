# Intel's OpenCL for CPUs, a second implementation for ./dev test --devices. It is not open source,
# and nothing of foldc needs it.
channels: [conda-forge]
dependencies:
  - intel-opencl-rt
