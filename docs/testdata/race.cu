__global__ void sum(const int *x, int *total) { *total += x[threadIdx.x]; } // should be atomicAdd

int main() {
	int host[65] = {1, 2, 3}, *x;
	cudaMalloc(&x, sizeof host);
	cudaMemcpy(x, host, sizeof host, cudaMemcpyHostToDevice);
	sum<<<1, 64>>>(x, x + 64);
	return cudaFree(x);
}
