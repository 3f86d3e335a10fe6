#!/usr/bin/env bash
# Rebuilds the samples with nvcc of CUDA 13.0 on PATH, and fatbinary of CUDA 12.4 in $FATBINARY_12.
set -euo pipefail
cd "$(dirname "$0")"

nvcc fill.cu -ptx -arch=compute_75 -o fill.ptx
nvcc fill.cu -cubin -arch=sm_80 -o linked.cubin
nvcc fill.cu -cubin -arch=sm_120 -rdc=true -o relocatable.cubin

nvcc fill.cu -fatbin -arch=sm_75 --compress-mode=none -o plain.fatbin
nvcc fill.cu -fatbin -arch=compute_75 --compress-mode=speed -o lz4.fatbin
nvcc fill.cu -fatbin -arch=compute_75 -o zstd.fatbin
"$FATBINARY_12" -64 --create cuda12.fatbin --image3=kind=ptx,sm=75,file=fill.ptx

nvcc fill.cu -fatbin -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=lto_90 -rdc=true -o noptx.fatbin
targets=()
for target in 80 86 90a 90 100f; do targets+=(-gencode "arch=compute_$target,code=compute_$target"); done
nvcc fill.cu -fatbin "${targets[@]}" -o targets.fatbin

nvcc fill.cu -cubin -arch=sm_80 -lineinfo -o lineinfo.cubin
nvcc fill.cu -fatbin -gencode arch=compute_75,code=compute_75 -gencode arch=compute_86,code=sm_86 -lineinfo -Xfatbin=-compress-all -o lineinfo.fatbin
nvcc fill.cu -fatbin -gencode arch=compute_80,code=sm_80 -gencode 'arch=compute_120,code=compute_120' -gencode arch=compute_100,code=compute_100 -o newer.fatbin
