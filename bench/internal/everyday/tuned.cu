// The kernels that the engine was tuned with. tuned.c has a loop for each.
#include "kernel.cuh"

KERNEL spmv(const int *rows, const int *cols, const float *x, float *y, int n) {
  int i = INDEX;
  if (i >= n) return;
  float sum = 0;
  for (int j = rows[i]; j < rows[i + 1]; j++) sum += x[n + j] * x[cols[j]];
  y[i] = sum;
}

KERNEL gather(const float *table, const int *index, void *, float *out, int n) {
  int i = INDEX;
  if (i < n) out[i] = table[index[i]];
}

KERNEL scatter_add(const float *values, const int *index, void *, float *out, int n) {
  int i = INDEX;
  if (i < n) atomicAdd(&out[index[i]], values[i]);
}

KERNEL count_keys(const int *keys, void *, void *, unsigned *out, int n) {
  for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) atomicInc(&out[keys[i]], 0xffffffu);
}

KERNEL sum_by_key(const int *keys, const unsigned *values, void *, unsigned long long *out, int n) {
  int i = INDEX;
  if (i < n) atomicAdd(&out[keys[i]], (unsigned long long)values[i]);
}

KERNEL heat3d(const float *in, void *, void *, float *out, int n) {
  int x = COLUMN, y = ROW, z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x < 1 || y < 1 || z < 1 || x >= n - 1 || y >= n - 1 || z >= n - 1) return;
  int i = (z * n + y) * n + x;
  out[i] = 0.4f * in[i] + 0.1f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n]);
}

KERNEL gcd(const unsigned *a, const unsigned *b, void *, unsigned *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  unsigned x = a[i], y = b[i];
  while (y) {
    unsigned r = x % y;
    x = y, y = r;
  }
  out[i] = x;
}

KERNEL search(const int *sorted, const int *keys, void *, int *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  int lo = 0, hi = n, key = keys[i];
  while (lo < hi) {
    int mid = (lo + hi) / 2;
    if (sorted[mid] < key) lo = mid + 1; else hi = mid;
  }
  out[i] = lo;
}

// A warp takes a row of n weights of 4 bits, in blocks of 32 with a scale each.
KERNEL matvec_q4(const int *weights, const half *scales, const int *x, float *out, int n) {
  int row = blockIdx.x * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int i = threadIdx.x; i < n / 8; i += 32) {
    int w = weights[row * (n / 8) + i];
    int dot = __dp4a(w & 0x0f0f0f0f, x[2 * i], 0);
    dot = __dp4a(w >> 4 & 0x0f0f0f0f, x[2 * i + 1], dot);
    sum += __half2float(scales[row * (n / 32) + i / 4]) * dot;
  }
  sum = warp_sum(sum);
  if (threadIdx.x == 0) out[row] = sum;
}

KERNEL gemm_wmma(const half *a, const half *b, void *, float *out, int n) {
  using namespace nvcuda::wmma;
  int row = ROW * 16, col = COLUMN / 32 * 16;
  fragment<matrix_a, 16, 16, 16, half, row_major> x;
  fragment<matrix_b, 16, 16, 16, half, col_major> y;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  for (int k = 0; k < n; k += 16) {
    load_matrix_sync(x, a + row * n + k, n);
    load_matrix_sync(y, b + col * n + k, n);
    mma_sync(sum, x, y, sum);
  }
  store_matrix_sync(out + row * n + col, sum, n, mem_row_major);
}

KERNEL bilinear(cudaTextureObject_t image, void *, void *, float *out, int n) {
  int x = COLUMN, y = ROW;
  out[y * n + x] = tex2D<float>(image, 0.75f * x + 0.25f * y, 0.75f * y - 0.25f * x + 40);
}

KERNEL transpose(const float *in, void *, void *, float *out, int n) {
  __shared__ float tile[32][33];
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  for (int j = 0; j < 32; j += 8) tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * n + x];
  __syncthreads();
  x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32 + threadIdx.y;
  for (int j = 0; j < 32; j += 8) out[(y + j) * n + x] = tile[threadIdx.x][threadIdx.y + j];
}

KERNEL softmax(const float *in, void *, void *, float *out, int n) {
  int row = INDEX / 32, lane = threadIdx.x % 32;
  in += row * n, out += row * n;
  float top = -INFINITY, sum = 0;
  for (int i = lane; i < n; i += 32) top = fmaxf(top, in[i]);
  for (int d = 16; d > 0; d /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, d));
  for (int i = lane; i < n; i += 32) sum += out[i] = expf(in[i] - top);
  sum = warp_sum(sum);
  for (int i = lane; i < n; i += 32) out[i] /= sum;
}

KERNEL rmsnorm(const float *in, const float *gain, void *, float *out, int n) {
  __shared__ float part[32];
  in += blockIdx.x * n, out += blockIdx.x * n;
  float sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += in[i] * in[i];
  sum = warp_sum(sum);
  int lane = threadIdx.x % 32;
  if (lane == 0) part[threadIdx.x / 32] = sum;
  __syncthreads();
  float scale = rsqrtf(warp_sum(lane < blockDim.x / 32 ? part[lane] : 0) / n + 1e-5f);
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = in[i] * scale * gain[i];
}

// Each block scans its 1024 items.
KERNEL scan(const int4 *in, void *, void *, int4 *out, int) {
  __shared__ int totals[8];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  int4 v = in[INDEX];
  v.y += v.x, v.z += v.y, v.w += v.z;
  int sum = v.w;
  for (int d = 1; d < 32; d *= 2) {
    int left = __shfl_up_sync(~0u, sum, d);
    if (lane >= d) sum += left;
  }
  if (lane == 31) totals[warp] = sum;
  __syncthreads();
  sum -= v.w;
  for (int w = 0; w < warp; w++) sum += totals[w];
  out[INDEX] = make_int4(v.x + sum, v.y + sum, v.z + sum, v.w + sum);
}

KERNEL bitonic(const int *in, void *, void *, int *out, int) {
  __shared__ int s[256];
  int t = threadIdx.x;
  s[t] = in[INDEX];
  __syncthreads();
  for (int k = 2; k <= 256; k *= 2)
    for (int j = k / 2; j > 0; j /= 2) {
      int other = t ^ j;
      if (other > t) {
        int x = s[t], y = s[other];
        if ((x > y) == ((t & k) == 0)) s[t] = y, s[other] = x;
      }
      __syncthreads();
    }
  out[INDEX] = s[t];
}

KERNEL blur(const uint8_t *in, const float *weights, void *, float *out, int n) {
  int x = COLUMN, y = ROW;
  float sum = 0;
  for (int j = -2; j <= 2; j++)
    for (int i = -2; i <= 2; i++) sum += weights[(j + 2) * 5 + i + 2] * in[min(max(y + j, 0), n - 1) * n + min(max(x + i, 0), n - 1)];
  out[y * n + x] = sum;
}

KERNEL nbody(const float4 *bodies, void *, void *, float *out, int n) {
  __shared__ float4 tile[128];
  float4 me = bodies[INDEX];
  float x = 0, y = 0, z = 0;
  for (int base = 0; base < n; base += 128) {
    tile[threadIdx.x] = bodies[base + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < 128; j++) {
      float dx = tile[j].x - me.x, dy = tile[j].y - me.y, dz = tile[j].z - me.z;
      float r = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), s = tile[j].w * r * r * r;
      x += dx * s, y += dy * s, z += dz * s;
    }
    __syncthreads();
  }
  out[3 * INDEX] = x, out[3 * INDEX + 1] = y, out[3 * INDEX + 2] = z;
}

// Points have 8 coordinates, and there are 16 centres.
KERNEL nearest(const float *points, const float *centres, void *, float *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  float best = INFINITY;
  for (int c = 0; c < 16; c++) {
    float sum = 0;
    for (int d = 0; d < 8; d++) sum += (points[i * 8 + d] - centres[c * 8 + d]) * (points[i * 8 + d] - centres[c * 8 + d]);
    if (sum < best) best = sum;
  }
  out[i] = best;
}

KERNEL hash64(const uint64_t *in, void *, void *, uint64_t *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  uint64_t h = in[i];
  for (int round = 0; round < 4; round++) h = (h ^ h >> 31) * 0x9e3779b97f4a7c15 + round;
  out[i] = h;
}

// A block makes 64 by 64 of the product, and a thread 4 by 4.
KERNEL sgemm(const float *a, const float *b, void *, float *out, int n) {
  __shared__ float as[16][64], bs[16][64];
  int t = threadIdx.x, tx = t % 16, ty = t / 16, row = blockIdx.y * 64, col = blockIdx.x * 64;
  float sum[4][4] = {};
  for (int base = 0; base < n; base += 16) {
    for (int i = t; i < 1024; i += 256) {
      as[i % 16][i / 16] = a[(row + i / 16) * n + base + i % 16];
      bs[i / 64][i % 64] = b[(base + i / 64) * n + col + i % 64];
    }
    __syncthreads();
    for (int k = 0; k < 16; k++)
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) sum[i][j] += as[k][ty * 4 + i] * bs[k][tx * 4 + j];
    __syncthreads();
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) out[(row + ty * 4 + i) * n + col + tx * 4 + j] = sum[i][j];
}

KERNEL grey(const uchar3 *in, void *, void *, uint8_t *out, int n) {
  int i = INDEX;
  if (i < n) out[i] = (77 * in[i].x + 150 * in[i].y + 29 * in[i].z) >> 8;
}

// Pools 2 by 2 in 8 planes of n by n.
KERNEL maxpool(const float *in, void *, void *, float *out, int n) {
  int i = INDEX, side = n / 2;
  if (i >= 8 * side * side) return;
  const float *p = in + (i / (side * side) * n + i / side % side * 2) * n + i % side * 2;
  out[i] = fmaxf(fmaxf(p[0], p[1]), fmaxf(p[n], p[n + 1]));
}

KERNEL median(const int *in, void *, void *, int *out, int n) {
  int i = INDEX, window[9];
  if (i >= n) return;
#pragma unroll 1
  for (int k = 0; k < 9; k++) {
    int x = in[i + k], j = k;
    for (; j > 0 && window[j - 1] > x; j--) window[j] = window[j - 1];
    window[j] = x;
  }
  out[i] = window[4];
}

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

// The gradient of a layer norm by its input, a block to a row. The rows are already normalised.
KERNEL layernorm_grad(const float *normed, const float *gradient, const float *gain, float *out, int n) {
  __shared__ float sums[8], dots[8];
  int row = blockIdx.x * n;
  float sum = 0, dot = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    float g = gradient[row + i] * gain[i];
    sum += g, dot += g * normed[row + i];
  }
  sum = warp_sum(sum), dot = warp_sum(dot);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum, dots[threadIdx.x / 32] = dot;
  __syncthreads();
  sum = dot = 0;
  for (int w = 0; w < 8; w++) sum += sums[w], dot += dots[w];
  sum /= n, dot /= n;
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[row + i] = gradient[row + i] * gain[i] - sum - normed[row + i] * dot;
}

// Multiplies signed bytes, four to a word, by weights that have a scale for each output.
KERNEL gemm_int8(const int *x, const int *weights, const float *scales, float *out, int n) {
  __shared__ int xs[16][17], ws[16][17];
  int tx = threadIdx.x, ty = threadIdx.y, words = n / 4, sum = 0;
  for (int base = 0; base < words; base += 16) {
    xs[ty][tx] = x[ROW * words + base + tx];
    ws[ty][tx] = weights[(blockIdx.x * 16 + ty) * words + base + tx];
    __syncthreads();
    for (int k = 0; k < 16; k++) sum = __dp4a(xs[ty][k], ws[tx][k], sum);
    __syncthreads();
  }
  out[ROW * n + COLUMN] = sum * scales[COLUMN];
}

// A linear layer with a bias and a ReLU. A block of four warps makes 32 by 32 of it.
KERNEL linear_wmma(const half *x, const half *weights, const float *bias, float *out, int n) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half xs[32][40], ws[32][40];
  __shared__ __align__(32) float result[32][32];
  int t = threadIdx.x, row = blockIdx.y * 32, col = blockIdx.x * 32, down = t / 64 * 16, across = t / 32 % 2 * 16;
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, row_major> b;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  for (int base = 0; base < n; base += 32) {
    *(int4 *)&xs[t / 4][t % 4 * 8] = *(const int4 *)&x[(row + t / 4) * n + base + t % 4 * 8];
    *(int4 *)&ws[t / 4][t % 4 * 8] = *(const int4 *)&weights[(base + t / 4) * n + col + t % 4 * 8];
    __syncthreads();
    for (int k = 0; k < 32; k += 16) {
      load_matrix_sync(a, &xs[down][k], 40);
      load_matrix_sync(b, &ws[k][across], 40);
      mma_sync(sum, a, b, sum);
    }
    __syncthreads();
  }
  store_matrix_sync(&result[down][across], sum, 32, mem_row_major);
  __syncthreads();
  for (int i = t; i < 1024; i += 128) out[(row + i / 32) * n + col + i % 32] = fmaxf(result[i / 32][i % 32] + bias[col + i % 32], 0);
}

// Unfolds the padded patches of 3 by 3 in 16 planes of n by n.
KERNEL im2col(const float *in, void *, void *, float *out, int n) {
  int i = INDEX;
  if (i >= 16 * n * n) return;
  int x = i % n, y = i / n % n, c = i / (n * n);
  for (int j = 0; j < 3; j++)
    for (int k = 0; k < 3; k++) {
      int v = y + j - 1, u = x + k - 1;
      out[((c * 9 + j * 3 + k) * n + y) * n + x] = v >= 0 && v < n && u >= 0 && u < n ? in[(c * n + v) * n + u] : 0;
    }
}

__device__ inline float sigmoid(float x) { return 1 / (1 + expf(-x)); }

// There are 512 cells. The output is their new states, then their hidden values.
KERNEL lstm_cell(const float *gates, const float *bias, const float *state, float *out, int n) {
  int i = INDEX, h = i % 512;
  if (i >= n) return;
  gates += i / 512 * 2048 + h, bias += h;
  float c = sigmoid(gates[512] + bias[512]) * state[i] + sigmoid(gates[0] + bias[0]) * tanhf(gates[1024] + bias[1024]);
  out[i] = c, out[n + i] = sigmoid(gates[1536] + bias[1536]) * tanhf(c);
}

// A warp picks a token's best 4 of 128 experts, and gives each its share of their softmax.
KERNEL route(const float *logits, void *, void *, float *out, int) {
  int token = blockIdx.x * blockDim.y + threadIdx.y, lane = threadIdx.x, expert = 0;
  float mine[4], weight = 0, total = 0;
  for (int j = 0; j < 4; j++) mine[j] = logits[token * 128 + j * 32 + lane];
  for (int k = 0; k < 4; k++) {
    float best = mine[0];
    int at = lane;
    for (int j = 1; j < 4; j++)
      if (mine[j] > best) best = mine[j], at = j * 32 + lane;
    for (int d = 16; d > 0; d /= 2) {
      float other = __shfl_xor_sync(~0u, best, d);
      int where = __shfl_xor_sync(~0u, at, d);
      if (other > best || (other == best && where < at)) best = other, at = where;
    }
    for (int j = 0; j < 4; j++)
      if (at == j * 32 + lane) mine[j] = -INFINITY;
    float e = expf(best);
    total += e;
    if (lane == k) weight = e, expert = at;
  }
  if (lane < 4) out[token * 128 + expert] = weight / total;
}

// Marks the later boxes that each box suppresses. A box is a corner and a size.
KERNEL nms(const float4 *boxes, void *, void *, uint64_t *out, int n) {
  __shared__ float4 others[64];
  if (blockIdx.y > blockIdx.x) return;
  others[threadIdx.x] = boxes[INDEX];
  __syncthreads();
  int i = blockIdx.y * 64 + threadIdx.x;
  float4 p = boxes[i];
  uint64_t mask = 0;
  for (int j = blockIdx.x == blockIdx.y ? threadIdx.x + 1 : 0; j < 64; j++) {
    float4 q = others[j];
    float w = fmaxf(fminf(p.x + p.z, q.x + q.z) - fmaxf(p.x, q.x), 0), h = fmaxf(fminf(p.y + p.w, q.y + q.w) - fmaxf(p.y, q.y), 0);
    if (w * h > 0.5f * (p.z * p.w + q.z * q.w - w * h)) mask |= 1ull << j;
  }
  out[i * (n / 64) + blockIdx.x] = mask;
}

// Averages 6 samples on the way to the centre.
KERNEL zoom_blur(cudaTextureObject_t image, void *, void *, float *out, int n) {
  float centre = 0.5f * n, x = COLUMN + 0.5f - centre, y = ROW + 0.5f - centre, sum = 0;
  for (int k = 0; k < 6; k++) {
    float scale = 1 - k / 64.f;
    sum += tex2D<float>(image, centre + x * scale, centre + y * scale);
  }
  out[ROW * n + COLUMN] = sum / 6;
}

// Each block transforms 512 complex points.
KERNEL fft(const float2 *in, void *, void *, float2 *out, int) {
  __shared__ float2 s[512];
  int t = threadIdx.x;
  for (int i = t; i < 512; i += 256) s[__brev(i) >> 23] = in[blockIdx.x * 512 + i];
  __syncthreads();
  for (int span = 1; span < 512; span *= 2) {
    int k = t & (span - 1), i = 2 * t - k;
    float sine, cosine;
    __sincosf(-3.14159265f * k / span, &sine, &cosine);
    float2 p = s[i], q = s[i + span];
    float re = q.x * cosine - q.y * sine, im = q.x * sine + q.y * cosine;
    s[i] = make_float2(p.x + re, p.y + im), s[i + span] = make_float2(p.x - re, p.y - im);
    __syncthreads();
  }
  for (int i = t; i < 512; i += 256) out[blockIdx.x * 512 + i] = s[i];
}

// Transforms the rows and then the columns of each tile of 8 by 8, as JPEG does.
KERNEL dct(const uint8_t *in, const float *basis, void *, float *out, int n) {
  __shared__ float tile[8][8], rows[8][8];
  int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = in[ROW * n + COLUMN] - 128;
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 8; k++) sum += tile[y][k] * basis[x * 8 + k];
  rows[y][x] = sum;
  __syncthreads();
  sum = 0;
  for (int k = 0; k < 8; k++) sum += rows[k][x] * basis[y * 8 + k];
  out[ROW * n + COLUMN] = sum;
}

__device__ inline uint8_t saturate_byte(int x) { return min(max(x, 0), 255); }

KERNEL nv12_to_rgba(const uint8_t *luma, const uchar2 *chroma, void *, uchar4 *out, int n) {
  int x = COLUMN, y = ROW;
  if (x >= n || y >= n) return;
  uchar2 uv = chroma[y / 2 * (n / 2) + x / 2];
  int l = 298 * (luma[y * n + x] - 16) + 128, u = uv.x - 128, v = uv.y - 128;
  out[y * n + x] = make_uchar4(saturate_byte((l + 409 * v) >> 8), saturate_byte((l - 100 * u - 208 * v) >> 8), saturate_byte((l + 516 * u) >> 8), 255);
}

KERNEL bilateral(const float *in, void *, void *, float *out, int n) {
  int x = COLUMN, y = ROW;
  float centre = in[y * n + x], sum = 0, total = 0;
  for (int j = -2; j <= 2; j++)
    for (int i = -2; i <= 2; i++) {
      if (x + i < 0 || x + i >= n || y + j < 0 || y + j >= n) continue;
      float v = in[(y + j) * n + x + i], weight = __expf(-0.125f * (i * i + j * j) - 2 * (v - centre) * (v - centre));
      sum += weight * v, total += weight;
    }
  out[y * n + x] = sum / total;
}

// Steps a magnetic field by the curl of an electric one, in a periodic cube. Each field is three arrays.
KERNEL fdtd(const float *e, const float *h, void *, float *out, int n) {
  int x = COLUMN, y = ROW, z = blockIdx.z * blockDim.z + threadIdx.z, size = n * n * n, i = (z * n + y) * n + x;
  int east = x + 1 < n ? i + 1 : i - x, north = y + 1 < n ? i + n : i - y * n, up = z + 1 < n ? i + n * n : i - z * n * n;
  const float *ex = e, *ey = e + size, *ez = e + 2 * size;
  out[i] = h[i] - 0.5f * (ez[north] - ez[i] - ey[up] + ey[i]);
  out[size + i] = h[size + i] - 0.5f * (ex[up] - ex[i] - ez[east] + ez[i]);
  out[2 * size + i] = h[2 * size + i] - 0.5f * (ey[east] - ey[i] - ex[north] + ex[i]);
}

// Softened forces from lists of neighbours, with a cutoff.
KERNEL lennard_jones(const float4 *atoms, const int *starts, const int *neighbours, float3 *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  float4 me = atoms[i];
  float3 f = {};
  for (int k = starts[i]; k < starts[i + 1]; k++) {
    float4 other = atoms[neighbours[k]];
    float dx = me.x - other.x, dy = me.y - other.y, dz = me.z - other.z, r2 = dx * dx + dy * dy + dz * dz + 0.1f;
    if (r2 < 3) {
      float inverse = 1 / r2, sixth = 0.001f * inverse * inverse * inverse, s = 24 * inverse * sixth * (2 * sixth - 1);
      f.x += s * dx, f.y += s * dy, f.z += s * dz;
    }
  }
  out[i] = f;
}

__constant__ int lattice_x[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, lattice_y[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
__constant__ float lattice_weight[9] = {4 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 36.f, 1 / 36.f, 1 / 36.f, 1 / 36.f};

// Streams and collides a periodic D2Q9 lattice.
KERNEL boltzmann(const float *in, void *, void *, float *out, int n) {
  int x = COLUMN, y = ROW;
  float f[9], density = 0, u = 0, v = 0;
  for (int k = 0; k < 9; k++) {
    f[k] = in[(k * n + ((y - lattice_y[k]) & (n - 1))) * n + ((x - lattice_x[k]) & (n - 1))];
    density += f[k], u += lattice_x[k] * f[k], v += lattice_y[k] * f[k];
  }
  u /= density, v /= density;
  for (int k = 0; k < 9; k++) {
    float along = 3 * (lattice_x[k] * u + lattice_y[k] * v);
    float rest = lattice_weight[k] * density * (1 + along + 0.5f * along * along - 1.5f * (u * u + v * v));
    out[(k * n + y) * n + x] = f[k] + 1.2f * (rest - f[k]);
  }
}

// Solves Kepler's equation by Newton's method.
KERNEL kepler(const double *phase, const double *eccentricity, void *, float *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  double mean = 2 * M_PI * phase[i], e = eccentricity[i], anomaly = e < 0.8 ? mean : M_PI;
  for (int k = 0; k < 50; k++) {
    double step = (anomaly - e * sin(anomaly) - mean) / (1 - e * cos(anomaly));
    anomaly -= step;
    if (fabs(step) < 1e-10) break;
  }
  out[i] = anomaly;
}

// Counts the triangles at each node by intersecting sorted lists of later neighbours.
KERNEL triangles(const int *graph, void *, void *, unsigned long long *out, int n) {
  int u = INDEX;
  if (u >= n) return;
  const int *edges = graph + n + 1;
  for (int e = graph[u], end = graph[u + 1]; e < end; e++) {
    int v = edges[e], i = e + 1, j = graph[v], last = graph[v + 1];
    unsigned long long found = 0;
    while (i < end && j < last) {
      int p = edges[i], q = edges[j];
      if (p == q) found++, atomicAdd(&out[p], 1ull);
      i += p <= q, j += q <= p;
    }
    if (found) atomicAdd(&out[u], found), atomicAdd(&out[v], found);
  }
}

// A warp averages the 64 features of a node's neighbours.
KERNEL aggregate(const int *starts, const int *sources, const float *features, float *out, int) {
  int node = INDEX / 32, lane = threadIdx.x % 32, start = starts[node], end = starts[node + 1];
  float low = 0, high = 0;
  for (int base = start; base < end; base += 32) {
    int mine = base + lane < end ? sources[base + lane] : 0;
    for (int k = 0; k < min(32, end - base); k++) {
      const float *row = features + __shfl_sync(~0u, mine, k) * 64;
      low += row[lane], high += row[lane + 32];
    }
  }
  float scale = 1.f / max(end - start, 1);
  out[node * 64 + lane] = low * scale, out[node * 64 + lane + 32] = high * scale;
}

// Each block moves the positive ones of its 256 items to the front, in order.
KERNEL compact(const int *in, void *, void *, int *out, int) {
  __shared__ int counts[8];
  int x = in[INDEX], lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  unsigned kept = __ballot_sync(~0u, x > 0);
  if (lane == 0) counts[warp] = __popc(kept);
  __syncthreads();
  int at = __popc(kept & ((1u << lane) - 1));
  for (int w = 0; w < warp; w++) at += counts[w];
  if (x > 0) out[blockIdx.x * 256 + at] = x;
}

// Merges two sorted arrays of n. Each thread finds its place on the merge path, and takes 8 steps.
KERNEL merge(const int *a, const int *b, void *, int *out, int n) {
  int first = INDEX * 8, lo = max(first - n, 0), hi = min(first, n);
  while (lo < hi) {
    int mid = (lo + hi) / 2;
    if (a[mid] <= b[first - 1 - mid]) lo = mid + 1; else hi = mid;
  }
  int i = lo, j = first - lo;
  for (int k = 0; k < 8; k++) out[first + k] = j >= n || (i < n && a[i] <= b[j]) ? a[i++] : b[j++];
}

// Counts the points in each of 32 by 32 by 32 cells, and drops those outside.
KERNEL voxels(const float3 *points, void *, void *, unsigned *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  float3 p = points[i];
  int x = floorf((p.x + 0.9f) * 18), y = floorf((p.y + 0.9f) * 18), z = floorf((p.z + 0.9f) * 18);
  if (x >= 0 && x < 32 && y >= 0 && y < 32 && z >= 0 && z < 32) atomicInc(&out[(z * 32 + y) * 32 + x], ~0u);
}

// Sets a bit for each place where a pattern of 8 letters begins.
KERNEL find_text(const char *text, const char *pattern, void *, unsigned *out, int n) {
  int i = INDEX, k = 0;
  if (i + 8 <= n)
    while (k < 8 && text[i + k] == pattern[k]) k++;
  unsigned found = __ballot_sync(~0u, k == 8);
  if (threadIdx.x % 32 == 0) out[i / 32] = found;
}

__device__ inline unsigned rotate_left(unsigned x, int by) { return x << by | x >> (32 - by); }

// Each thread compresses a block of 64 bytes.
KERNEL sha1(const unsigned *in, void *, void *, unsigned *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  const unsigned start[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
  unsigned w[16], a = start[0], b = start[1], c = start[2], d = start[3], e = start[4];
  for (int t = 0; t < 16; t++) w[t] = __byte_perm(in[i * 16 + t], 0, 0x0123);
#pragma unroll
  for (int t = 0; t < 80; t++) {
    if (t >= 16) w[t % 16] = rotate_left(w[(t - 3) % 16] ^ w[(t - 8) % 16] ^ w[(t - 14) % 16] ^ w[t % 16], 1);
    unsigned f = t < 20 ? ((b & c) | (~b & d)) + 0x5a827999 : t < 40 ? (b ^ c ^ d) + 0x6ed9eba1 : t < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc : (b ^ c ^ d) + 0xca62c1d6;
    unsigned next = rotate_left(a, 5) + f + e + w[t % 16];
    e = d, d = c, c = rotate_left(b, 30), b = a, a = next;
  }
  out += i * 5;
  out[0] = start[0] + a, out[1] = start[1] + b, out[2] = start[2] + c, out[3] = start[3] + d, out[4] = start[4] + e;
}

// Sets 4 bits for each key in a filter of 2^22.
KERNEL bloom(const unsigned *keys, void *, void *, unsigned *out, int n) {
  for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) {
    unsigned h = keys[i] * 0x85ebca6b, step = (h ^ h >> 13) * 0xc2b2ae35 | 1;
    for (int k = 0; k < 4; k++, h += step) atomicOr(&out[h >> 15], 1u << (h >> 10 & 31));
  }
}

// A block prices an American put on a tree of 127 steps.
KERNEL binomial(const float *spots, const float *strikes, const float *volatilities, float *out, int) {
  __shared__ float values[2][128];
  int t = threadIdx.x;
  float spot = 100 * spots[blockIdx.x], strike = 100 * strikes[blockIdx.x], move = 0.2f * volatilities[blockIdx.x] * sqrtf(1 / 127.f);
  float up = expf(move), growth = expf(0.03f / 127), p = (growth - 1 / up) / (up - 1 / up), rise = p / growth, fall = (1 - p) / growth;
  float price = spot * expf(move * (2 * t - 127));
  values[1][t] = fmaxf(strike - price, 0);
  for (int step = 126; step >= 0; step--) {
    __syncthreads();
    const float *later = values[(step + 1) % 2];
    price *= up;
    if (t <= step) values[step % 2][t] = fmaxf(rise * later[t + 1] + fall * later[t], strike - price);
  }
  if (t == 0) out[blockIdx.x] = values[0][0];
}

// Each thread follows a price for 32 steps, and finds what an Asian call pays.
KERNEL asian(const unsigned *seeds, void *, void *, float *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  unsigned s = seeds[i];
  float price = 100, sum = 0;
  for (int k = 0; k < 32; k++) {
    s = s * 1664525 + 1013904223;
    float u = ((s >> 8) + 1) * 0x1p-24f;
    s = s * 1664525 + 1013904223;
    float normal = sqrtf(-2 * logf(u)) * cosf(6.2831853f * 0x1p-24f * (s >> 8));
    price *= expf(0.0003f + 0.035f * normal);
    sum += price;
  }
  out[i] = fmaxf(sum / 32 - 100, 0);
}
