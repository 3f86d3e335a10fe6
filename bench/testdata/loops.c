// The jobs of libraries.py, in the natural way for a CPU.

#include <math.h>
#include <stdlib.h>
#include <string.h>

void reduce(const unsigned *in, unsigned *out, int n) {
	unsigned sum = 0;
	for (int i = 0; i < n; i++)
		sum += in[i];
	*out = sum;
}

void scan(const unsigned *in, unsigned *out, int n) {
	for (unsigned i = 0, sum = 0; i < n; sum += in[i++])
		out[i] = sum;
}

// A radix sort too, of a byte at a time.
void sort(const unsigned *in, unsigned *out, int n) {
	unsigned *spare = malloc(n * sizeof *spare);
	for (int shift = 0; shift < 32; shift += 8) {
		unsigned counts[256] = {0}, next[256], *to = shift & 8 ? out : spare;
		for (int i = 0; i < n; i++)
			counts[in[i] >> shift & 255]++;
		scan(counts, next, 256);
		for (int i = 0; i < n; i++)
			to[next[in[i] >> shift & 255]++] = in[i];
		in = to;
	}
	free(spare);
}

void histogram(const unsigned char *in, unsigned *out, int n) {
	memset(out, 0, 256 * sizeof *out);
	for (int i = 0; i < n; i++)
		out[in[i]]++;
}

// The count comes first.
void keep_odd(const unsigned *in, unsigned *out, int n) {
	unsigned count = 0;
	for (int i = 0; i < n; i++)
		if (in[i] & 1)
			out[++count] = in[i];
	*out = count;
}

void add(const float *x, const float *y, float *out, int n) {
	for (int i = 0; i < n; i++)
		out[i] = x[i] + y[i];
}

void softmax(const float *x, float *out, int rows, int n) {
	for (; rows > 0; rows--, x += n, out += n) {
		float most = -INFINITY, sum = 0;
		for (int i = 0; i < n; i++)
			most = x[i] > most ? x[i] : most;
		for (int i = 0; i < n; i++)
			sum += out[i] = expf(x[i] - most);
		for (int i = 0; i < n; i++)
			out[i] /= sum;
	}
}

void matmul(const float *a, const float *b, float *c, int n) {
	memset(c, 0, n * n * sizeof *c);
	for (int i = 0; i < n; i++)
		for (int k = 0; k < n; k++)
			for (int j = 0; j < n; j++)
				c[i * n + j] += a[i * n + k] * b[k * n + j];
}
