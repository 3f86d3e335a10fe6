use cutlass cutlass=4.3
use_nvcc
# nvcc takes a minute for each kernel, so the programs are kept.
kept=$tools/cutlass/$(sha256sum <"$here/cutlass.cu" | cut -c1-16)
mkdir -p "$kept"
for kernel in COOPERATIVE PINGPONG SPARSE CONVOLUTION; do
	if [ ! -x "$kept/$kernel" ]; then
		nvcc -std=c++17 -w -DNDEBUG -DRUN_$kernel --expt-relaxed-constexpr -lineinfo -cudart shared -gencode arch=compute_90a,code=compute_90a \
			-I "$tools/cutlass/include" -L "$tools/cuda13/targets/x86_64-linux/lib/stubs" -lcuda -o $kernel "$here/cutlass.cu"
		mv $kernel "$kept"
	fi
	cutwin run --strict --devices h100 -- "$kept/$kernel"
done
