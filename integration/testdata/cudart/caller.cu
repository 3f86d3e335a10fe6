// With callee.cu, a program whose device code is compiled apart and linked.

#include <cstdio>

extern __device__ int scale;
__device__ int scaled(int x);

__managed__ int answer;

__global__ void ask(int x) { answer = scaled(x); }

int main() {
	int six = 6;
	cudaMemcpyToSymbol(scale, &six, sizeof six);
	ask<<<1, 1>>>(7);
	printf("%s, ", cudaGetErrorName(cudaDeviceSynchronize()));
	printf("%s, %d\n", cudaGetErrorName(cudaGetLastError()), answer);
}
