channels: [conda-forge]
dependencies:
  - intel-opencl-rt
