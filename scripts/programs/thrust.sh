use_nvcc
nvcc -cudart shared -arch=compute_80 -o algorithms "$root/integration/testdata/cudart/algorithms.cu"
cutwin run --strict --devices h100 -- ./algorithms
