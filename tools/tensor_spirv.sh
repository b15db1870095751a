#!/bin/sh
# tensor_spirv.sh SOURCE TYPE TARGET: compiles the kernels for tensor cores for one type of operand.
# It needs a glslc and SPIRV-Tools that know SPV_KHR_bfloat16.
#
# Unless they are optimized, NVIDIA's driver runs them at a tenth of their speed. spirv-opt skips most
# of its passes in a module that declares that extension, so the declaration is hidden from it.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
environment=--target-env=vulkan1.2
declaration='OpExtension "SPV_KHR_bfloat16"'

glslc -S $environment -Ishaders "-D$(echo "$2" | tr '[:lower:]' '[:upper:]')" "$1" -o "$scratch/plain"
grep -v "$declaration" "$scratch/plain" | spirv-as --target-env vulkan1.2 - -o "$scratch/hidden"
spirv-opt -O --strip-debug --skip-validation $environment "$scratch/hidden" -o "$scratch/optimized"
spirv-dis "$scratch/optimized" |
  awk -v line="$(grep "$declaration" "$scratch/plain")" '/OpExtension/ { print line } 1' |
  spirv-as --target-env vulkan1.2 - -o "$3"
spirv-val --target-env vulkan1.2 --scalar-block-layout "$3"
