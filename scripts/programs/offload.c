// OpenMP's target regions, against the same loops on the host.

#include <math.h>
#include <omp.h>
#include <stdio.h>

enum { N = 4096 };

int main(void) {
	static float x[N], y[N];
	int on_host = 1, bins[8] = {0}, wrong = 0;
	long sum = 0, want = 0;
	for (int i = 0; i < N; i++)
		x[i] = i % 97, y[i] = i % 13;
#pragma omp target map(from : on_host)
	on_host = omp_is_initial_device();
#pragma omp target teams distribute parallel for simd num_teams(4) map(to : x) map(tofrom : y)
	for (int i = 0; i < N; i++)
		y[i] += 2 * x[i];
#pragma omp target teams distribute parallel for num_teams(4) reduction(+ : sum) map(to : y) map(tofrom : sum, bins)
	for (int i = 0; i < N; i++) {
		sum += y[i];
#pragma omp atomic
		bins[i % 8]++;
	}
	for (int i = 0; i < N; i++) {
		wrong += y[i] != i % 13 + 2 * (i % 97) || bins[i % 8] != N / 8;
		want += y[i];
	}
	if (on_host || wrong || sum != want)
		return printf("on the host %d, %d wrong, sum %ld for %ld\n", on_host, wrong, sum, want) != 0;
	return 0;
}
