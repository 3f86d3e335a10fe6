use triton triton=3.6.0 numpy
export TRITON_CACHE_DIR=$PWD
cutwin run --devices a100 -- python "$here/triton_kernels.py"
