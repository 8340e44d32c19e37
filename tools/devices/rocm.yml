channels: [conda-forge]
dependencies:
  - rocm-device-libs=6.4
