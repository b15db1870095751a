#!/bin/sh
# numpy.sh: prints the path of a Python that has NumPy 2 and the other libraries that the specs
# compare with, or fails if there is none.
# numpy.sh install: if there is none, installs one from conda-forge, since Debian 12 has NumPy 1.
set -eu

folder=$(cd "$(dirname "$0")/.." && pwd)/build/numpy
libraries="scipy ml_dtypes safetensors tokenizers"
probe="import importlib.metadata as found, sys
assert int(found.version('numpy').split('.')[0]) >= 2 and all(map(found.version, sys.argv[1:]))
print(sys.executable)"

find_python() {
  for python in "${PYTHON:-python3}" "$folder/bin/python3"; do
    "$python" -c "$probe" $libraries 2>/dev/null && return
  done
  return 1
}

if [ "${1:-}" != install ]; then
  find_python
elif find_python >/dev/null; then
  exit 0
elif command -v micromamba >/dev/null; then
  echo "Installing NumPy 2, $libraries from conda-forge into build/numpy"
  rm -rf "$folder"
  log=$(micromamba create -y -p "$folder" -c conda-forge numpy=2 $libraries 2>&1) ||
    { echo "$log" && exit 1; }
  find_python >/dev/null
else
  echo "The specs that compare with NumPy 2 will be skipped. To run them, install micromamba," \
    "or set PYTHON to a Python that has NumPy 2 and: $libraries."
fi
