// Kernels that were written once the tuning was over. Do not tune to them: move one to tuned.cu first, and write another.
// unseen.c has a loop for each.
#include "kernel.cuh"

KERNEL gelu(const float *in, const float *bias, void *, float *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  float x = in[i] + bias[i % 768];
  out[i] = 0.5f * x * (1 + tanhf(0.7978846f * (x + 0.044715f * x * x * x)));
}

// The second input is the two moments, one after the other.
KERNEL adam(const float *gradient, const float *moments, void *, float *weights, int n) {
  for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) {
    float g = gradient[i], m = 0.9f * moments[i] + 0.1f * g, v = 0.999f * fabsf(moments[n + i]) + 0.001f * g * g;
    weights[i] -= 0.001f * m / (sqrtf(v) + 1e-3f);
  }
}

KERNEL embedding(const float *table, const int *tokens, void *, float *out, int) {
  for (int d = threadIdx.x; d < 384; d += blockDim.x) out[blockIdx.x * 384 + d] = table[tokens[blockIdx.x] * 384 + d];
}

// A block rotates the 64 pairs of a head, for each of 4 heads of a token.
KERNEL rope(const float2 *in, void *, void *, float2 *out, int) {
  int i = (blockIdx.x * 4 + threadIdx.y) * 64 + threadIdx.x;
  float s, c;
  sincosf(blockIdx.x * exp2f(-0.2f * threadIdx.x), &s, &c);
  out[i] = make_float2(in[i].x * c - in[i].y * s, in[i].x * s + in[i].y * c);
}

KERNEL life(const uint8_t *in, void *, void *, uint8_t *out, int n) {
  int x = COLUMN, y = ROW, around = 0;
  for (int j = -1; j <= 1; j++)
    for (int i = -1; i <= 1; i++)
      if (i || j) around += in[(y + j + n) % n * n + (x + i + n) % n] & 1;
  out[y * n + x] = around == 3 || (around == 2 && (in[y * n + x] & 1));
}

KERNEL sobel(const float *in, void *, void *, float *out, int n) {
  __shared__ float tile[18][18];
  for (int i = threadIdx.y * 16 + threadIdx.x; i < 18 * 18; i += 256) {
    int x = blockIdx.x * 16 + i % 18 - 1, y = blockIdx.y * 16 + i / 18 - 1;
    tile[i / 18][i % 18] = x >= 0 && y >= 0 && x < n && y < n ? in[y * n + x] : 0;
  }
  __syncthreads();
  int x = threadIdx.x + 1, y = threadIdx.y + 1;
  float across = tile[y - 1][x + 1] + 2 * tile[y][x + 1] + tile[y + 1][x + 1] - tile[y - 1][x - 1] - 2 * tile[y][x - 1] - tile[y + 1][x - 1];
  float down = tile[y + 1][x - 1] + 2 * tile[y + 1][x] + tile[y + 1][x + 1] - tile[y - 1][x - 1] - 2 * tile[y - 1][x] - tile[y - 1][x + 1];
  out[ROW * n + COLUMN] = sqrtf(across * across + down * down);
}

KERNEL column_means(const double *in, void *, void *, float *out, int n) {
  int x = INDEX;
  if (x >= n) return;
  double sum = 0;
  for (int y = 0; y < n; y++) sum += in[y * n + x];
  out[x] = sum / n;
}

KERNEL argmax(const float *in, void *, void *, int *out, int n) {
  __shared__ float best[128];
  __shared__ int where[128];
  int t = threadIdx.x, at = t;
  const float *row = in + blockIdx.x * n;
  for (int i = t; i < n; i += 128)
    if (row[i] > row[at]) at = i;
  best[t] = row[at], where[t] = at;
  for (int half = 64; half > 0; half /= 2) {
    __syncthreads();
    if (t < half && (best[t + half] > best[t] || (best[t + half] == best[t] && where[t + half] < where[t]))) best[t] = best[t + half], where[t] = where[t + half];
  }
  if (t == 0) out[blockIdx.x] = where[0];
}

// Each thread draws 64 points, and counts those in a circle.
KERNEL monte_carlo(const unsigned *seeds, void *, void *, int *out, int n) {
  int i = INDEX, hits = 0;
  if (i >= n) return;
  unsigned s = seeds[i] | 1;
  for (int k = 0; k < 64; k++) {
    s ^= s << 13, s ^= s >> 17, s ^= s << 5;
    unsigned x = s & 0x7fff, y = s >> 17;
    hits += x * x + y * y < 1u << 30;
  }
  out[i] = hits;
}

// One round of shortest paths, in a graph with 4 edges from each node. The output starts at 0, so it holds 1000 less the distance.
KERNEL relax(const int *distance, const int *targets, const int *lengths, int *out, int n) {
  int i = INDEX;
  if (i >= n || distance[i] > 500) return;
  for (int e = 4 * i; e < 4 * i + 4; e++) atomicMax(&out[targets[e]], 1000 - distance[i] - lengths[e]);
}

// Each thread takes a record of 32 bytes.
KERNEL crc32(const uint8_t *in, const unsigned *table, void *, unsigned *out, int n) {
  __shared__ unsigned near[256];
  near[threadIdx.x] = table[threadIdx.x];
  __syncthreads();
  unsigned crc = ~0u;
  for (int i = 0; i < 32; i++) crc = near[(crc ^ in[INDEX * 32 + i]) & 255] ^ crc >> 8;
  out[INDEX] = ~crc;
}

// A ray meets the nearest of 16 spheres.
KERNEL spheres(const float4 *all, void *, void *, float *out, int n) {
  float x = 2.f * COLUMN / n - 1, y = 2.f * ROW / n - 1, top = -2;
  for (int i = 0; i < 16; i++) {
    float4 s = all[i];
    float rest = 0.1f * s.w * s.w - (x - s.x) * (x - s.x) - (y - s.y) * (y - s.y);
    if (rest > 1e-3f) top = fmaxf(top, s.z + sqrtf(rest));
  }
  out[ROW * n + COLUMN] = top;
}

// Each warp scales 32 floats to bytes, which it leaves as floats.
KERNEL quantize(const float *in, void *, void *, float *out, int) {
  float x = in[INDEX], top = fabsf(x);
  for (int d = 16; d > 0; d /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, d));
  out[INDEX] = (int8_t)roundf(x / (top / 127));
}

// Convolves 8 planes of n by n with a filter of 3 by 3 for each of 4 outputs.
KERNEL conv2d(const float *in, const float *filters, void *, float *out, int n) {
  int x = COLUMN, y = ROW, k = blockIdx.z;
  if (x >= n - 2 || y >= n - 2) return;
  float sum = 0;
  for (int c = 0; c < 8; c++)
    for (int j = 0; j < 3; j++)
      for (int i = 0; i < 3; i++) sum += in[(c * n + y + j) * n + x + i] * filters[(k * 8 + c) * 9 + j * 3 + i];
  out[(k * n + y) * n + x] = fmaxf(sum, 0);
}
