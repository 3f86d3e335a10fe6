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
