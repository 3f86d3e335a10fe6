use_nvcc
use pycuda pycuda=2025.1.2
PYCUDA_DISABLE_CACHE=1 cutwin run --devices a100 -- python "$here/pycuda_arrays.py"
