debian gcc-offload-nvptx
# With a toolkit on the PATH, GCC would ask its ptxas to check the PTX for a card that it no longer knows.
gcc -O2 -fopenmp -foffload=nvptx-none -foffload-options=-Wa,--no-verify -fcf-protection=none -fno-stack-protector -no-pie -o offload "$here/offload.c"
# GCC 12 compiles its runtime's atomic load of a barrier's generation to a plain load.
cutwin run --devices a100 --ignore 'global-race:main$_omp_fn$1' --ignore 'global-race:main$_omp_fn$3' -- ./offload
