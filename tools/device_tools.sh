#!/usr/bin/env bash
# Other OpenCL implementations and GPU compilers, in build/devices/. None of foldc needs them.
#   device_tools.sh install NAME...
#   device_tools.sh run NAME PROGRAM [ARG...]
# intel    Intel's OpenCL for CPUs, which is not open source
# rusticl  Mesa's OpenCL, on the CPU
# arm64    Mesa for AArch64 under qemu: on the CPU, or as $RUSTICL_ENABLE says
# ocloc    Intel's compiler for its GPUs
# rocm     AMD's libraries for clang
set -euo pipefail
tools=$(cd "$(dirname "$0")" && pwd)
devices=$(dirname "$tools")/build/devices
clc=/usr/lib/clc/spirv64-mesa3d-.spv

install() {
  local root=$devices/$1
  case $1 in
    intel | rocm) "$tools/environment.sh" "$tools/devices/$1.yml" "$root" ;;
    rusticl)
      "$tools/unpack_debian.sh" "$root" amd64 trixie mesa-opencl-icd
      ln -sfn llvm-19/lib "$root/usr/lib/lib" # Where it looks for clang's headers.
      # This copy is to read its built-in functions from a descriptor, by a path of the same length.
      local library=$root/usr/lib/x86_64-linux-gnu/libRusticlOpenCL.so.1
      ! grep -qF $clc "$library" ||
        sed -i --follow-symlinks "s|$clc|/proc/self/fd//////////////////9|g" "$library"
      ;;
    arm64) "$tools/unpack_debian.sh" "$root" arm64 trixie mesa-opencl-icd mesa-drm-shim ;;
    ocloc) "$tools/unpack_debian.sh" "$root" amd64 bookworm intel-opencl-icd ;;
  esac
  printf '#!/bin/sh\nexec %q run %q %q "$@"\n' "$tools/device_tools.sh" "$1" \
    "$(dirname "$devices")/bin/foldc" >"$root/foldc"
  chmod +x "$root/foldc"
}

run() {
  local root=$devices/$1 libraries=$devices/$1/usr/lib/x86_64-linux-gnu
  local in_root=("$libraries/ld-linux-x86-64.so.2" --library-path "$libraries")
  export OCL_ICD_VENDORS=$root/etc/OpenCL/vendors
  case $1 in
    intel) LD_LIBRARY_PATH=$root/lib exec "${@:2}" ;;
    rusticl)
      export RUSTICL_ENABLE=llvmpipe OCL_ICD_VENDORS=$OCL_ICD_VENDORS/rusticl.icd
      # Or foldc's run path would find the environment's build of LLVM.
      local own=("$libraries"/lib{LLVM,LLVMSPIRVLib,clang-cpp}.so.*.?)
      exec "${in_root[@]}" --preload "${own[*]}" "${@:2}" 9<"$root$clc"
      ;;
    ocloc) exec "${in_root[@]}" "${@:2}" ;;
    arm64)
      export RUSTICL_ENABLE=${RUSTICL_ENABLE:-llvmpipe} OCL_ICD_VENDORS=$OCL_ICD_VENDORS/rusticl.icd
      local shim=()
      [ "$RUSTICL_ENABLE" = llvmpipe ] || shim=(-E "LD_PRELOAD=lib${RUSTICL_ENABLE}_noop_drm_shim.so")
      exec qemu-aarch64 -cpu cortex-a76 -L "$root" "${shim[@]}" "${@:2}"
      ;;
  esac
}

case $1 in
  install) for name in "${@:2}"; do install "$name"; done ;;
  run) run "${@:2}" ;;
  *) exit 2 ;;
esac
