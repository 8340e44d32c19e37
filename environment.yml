name: foldc
channels: [conda-forge, nodefaults]
dependencies:
  # Build
  - gxx=15.3
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - mold=2.40
  # Libraries
  - libonnx=1.22
  - libprotobuf=7.35
  - libabseil=20260526
  - zlib=1.3
  - cli11=2.7
  - eigen=5.0
  # Only its headers, for the provider. The oldest version that the provider supports.
  - onnxruntime-cpp=1.24=*cpu*
  - gtest=1.17
  - gmock=1.17
  # OpenCL. ocl-icd-system makes the system's GPU drivers visible beside PoCL.
  - opencl-headers=2025.06
  - ocl-icd=2.3
  - ocl-icd-system=1.0
  - pocl-cpu=7.1
  # Checks
  - clang-tools=22.1
  - libclang13=22.1
  - clang-22=22.1
  - python=3.11
  - onnx=1.22
  - onnxruntime=1.26=*cpu*
  - sympy
  - huggingface_hub
  - pytest
  - pytest-xdist
  - ruff
  - mypy
  - selenium
  - libjpeg-turbo
  - wheel
  - pip
  - pip:
      # For dagre.js, the graph layout library that HTML reports embed.
      - netron==9.3.3
