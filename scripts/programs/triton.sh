use_triton
export TRITON_CACHE_DIR=$PWD
cutwin run --devices a100 -- python "$here/triton_kernels.py"
cutwin run --devices h100 -- python "$here/triton_descriptors.py"
