#!/usr/bin/env bash
# Folds, compiles, runs and checks the concat example. Needs foldc and Python with NumPy on PATH.
# Usage: demo.sh FOLDER
set -euo pipefail
mkdir -p "$1"
cp "$(dirname "$0")/concat/tokens.onnxtxt" "$1"
cd "$1"

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

show cat tokens.onnxtxt
show foldc optimize tokens.onnxtxt -o folded.onnxtxt
show cat folded.onnxtxt
show foldc compile tokens.onnxtxt -o runner --build --report report.html
python -c 'import numpy; numpy.save("patches.npy", numpy.float32([[1, 2], [3, 4], [5, 6]]))'
show runner/tokens_runner --input patches=patches.npy -o outputs
python -c 'import numpy; print(numpy.load("outputs/output_0.npy"))'
show foldc verify tokens.onnxtxt --input patches=patches.npy
printf '\nOpen %s to see what became of each node.\n' "$1/report.html"
