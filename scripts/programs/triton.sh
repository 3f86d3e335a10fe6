use triton triton=3.6.0 numpy cuda-cudart-dev_linux-64
export TRITON_CACHE_DIR=$PWD
cutwin run --devices a100 -- python "$here/triton_kernels.py"
cutwin run --devices h100 -- python "$here/triton_descriptors.py"
