debian g++ libhalide14-0-dev
g++ -std=c++17 -I/usr/include/halide14 -o halide "$here/halide.cc" -lHalide14
cutwin run --devices a100 -- ./halide
