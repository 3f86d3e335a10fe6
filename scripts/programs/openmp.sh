debian gcc-offload-nvptx
gcc -O2 -fopenmp -foffload=nvptx-none -fcf-protection=none -fno-stack-protector -no-pie -o offload "$here/offload.c"
# GCC 12 compiles its runtime's atomic load of a barrier's generation to a plain load.
cutwin run --devices a100 --ignore 'global-race:main$_omp_fn$1' --ignore 'global-race:main$_omp_fn$3' -- ./offload
