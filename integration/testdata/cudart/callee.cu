__device__ int scale;

__device__ int scaled(int x) { return scale * x; }
