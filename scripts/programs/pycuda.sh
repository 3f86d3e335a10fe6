use_nvcc
use pycuda pycuda=2025.1.2
# Its reductions end with a warp that is taken to keep in step.
PYCUDA_DISABLE_CACHE=1 cutwin run --devices a100 --ignore shared-race:reduce_kernel_stage1 --ignore shared-race:reduce_kernel_stage2 -- python "$here/pycuda_arrays.py"
