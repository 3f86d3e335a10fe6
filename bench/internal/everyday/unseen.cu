// Kernels that were written once the tuning was over. Do not tune to them: move one to tuned.cu first, and write another.
// unseen.c has a loop for each.
#include "kernel.cuh"

KERNEL swiglu(const half *gate, const half *up, void *, float *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  float g = __half2float(gate[i]);
  out[i] = g / (1 + expf(-g)) * __half2float(up[i]);
}

// There are 32 channels of 784 values.
KERNEL batchnorm(const float *in, const float *mean, const float *variance, float *out, int n) {
  int i = INDEX, c = i / 784 % 32;
  if (i < n) out[i] = fmaxf((in[i] - mean[c]) * rsqrtf(fabsf(variance[c]) + 0.01f), 0);
}

KERNEL cross_entropy(const float *logits, const int *labels, void *, float *out, int n) {
  int row = blockIdx.x * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int i = threadIdx.x; i < n; i += 32) sum += expf(logits[row * n + i]);
  sum = warp_sum(sum);
  if (threadIdx.x == 0) out[row] = logf(sum) - logits[row * n + labels[row]];
}

KERNEL dot(const float *a, const float *b, void *, float *out, int n) {
  __shared__ float part[256];
  float sum = 0;
  for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) sum += a[i] * b[i];
  part[threadIdx.x] = sum;
  for (int half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(out, part[0]);
}

// Causal attention over n tokens, with heads of 16.
KERNEL attention(const float *q, const float *k, const float *v, float *out, int) {
  int i = INDEX;
  float total = 0, sums[16] = {};
  for (int j = 0; j <= i; j++) {
    float score = 0;
    for (int d = 0; d < 16; d++) score += q[i * 16 + d] * k[j * 16 + d];
    float weight = expf(score / 4);
    total += weight;
    for (int d = 0; d < 16; d++) sums[d] += weight * v[j * 16 + d];
  }
  for (int d = 0; d < 16; d++) out[i * 16 + d] = sums[d] / total;
}

// The input is 300 by 300.
KERNEL resize(const float *in, void *, void *, float *out, int n) {
  float u = COLUMN * 0.7421875f, v = ROW * 0.7421875f;
  int x = u, y = v;
  u -= x, v -= y, in += y * 300 + x;
  out[ROW * n + COLUMN] = (1 - v) * ((1 - u) * in[0] + u * in[1]) + v * ((1 - u) * in[300] + u * in[301]);
}

KERNEL fir(const float *in, const float *taps, void *, float *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  float sum = 0;
  for (int t = 0; t < 32; t++) sum += taps[t] * in[i + t];
  out[i] = sum;
}

KERNEL wave(const double *now, const double *before, void *, float *out, int n) {
  int x = COLUMN, y = ROW, i = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1) out[i] = 2 * now[i] - before[i] + 0.2 * (now[i - 1] + now[i + 1] + now[i - n] + now[i + n] - 4 * now[i]);
}

struct Particle {
  float at[3], speed[3];
};

KERNEL particles(const Particle *in, void *, void *, Particle *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  Particle p = in[i];
  p.speed[2] -= 0.125f;
  for (int d = 0; d < 3; d++) {
    p.at[d] += 0.25f * p.speed[d];
    if (fabsf(p.at[d]) > 1) p.speed[d] *= -0.9f;
  }
  out[i] = p;
}

// Each block counts the lowest 4 bits of its 2048 keys.
KERNEL digits(const unsigned *keys, void *, void *, unsigned *out, int) {
  __shared__ unsigned counts[16];
  if (threadIdx.x < 16) counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = threadIdx.x; i < 2048; i += 256) atomicAdd(&counts[keys[blockIdx.x * 2048 + i] & 15], 1);
  __syncthreads();
  if (threadIdx.x < 16) out[blockIdx.x * 16 + threadIdx.x] = counts[threadIdx.x];
}

// Finds the nearest of 32 descriptors of 256 bits.
KERNEL hamming(const unsigned *queries, const unsigned *known, void *, int *out, int) {
  int best = 257, which = 0;
  for (int k = 0; k < 32; k++) {
    int distance = 0;
    for (int w = 0; w < 8; w++) distance += __popc(queries[INDEX * 8 + w] ^ known[k * 8 + w]);
    if (distance < best) best = distance, which = k;
  }
  out[INDEX] = which;
}

KERNEL primes(void *, void *, void *, uint8_t *out, int) {
  unsigned x = 2 * INDEX + 3, d = 3;
  while (d * d <= x && x % d) d += 2;
  out[INDEX] = d * d > x;
}

// Compares words of 16 letters, of which there are four.
KERNEL edit_distance(const uint8_t *words, const uint8_t *query, void *, int *out, int) {
  int row[17];
  for (int j = 0; j <= 16; j++) row[j] = j;
  for (int i = 0; i < 16; i++) {
    int diagonal = row[0]++, letter = words[INDEX * 16 + i] & 3;
    for (int j = 1; j <= 16; j++) {
      int next = min(min(row[j], row[j - 1]) + 1, diagonal + (letter != (query[j - 1] & 3)));
      diagonal = row[j], row[j] = next;
    }
  }
  out[INDEX] = row[16];
}

KERNEL pagerank(const int *starts, const int *sources, const float *ranks, float *out, int n) {
  int node = INDEX / 32, lane = threadIdx.x % 32;
  float sum = 0;
  for (int e = starts[node] + lane; e < starts[node + 1]; e += 32) sum += ranks[sources[e]];
  sum = warp_sum(sum);
  if (lane == 0) out[node] = 0.15f / n + 0.85f * sum;
}
