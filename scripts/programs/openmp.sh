debian gcc-offload-nvptx
gcc -O2 -fopenmp -foffload=nvptx-none -fcf-protection=none -fno-stack-protector -no-pie -o offload "$here/offload.c"
cutwin run --devices a100 -- ./offload
