// Kernels that were written once the tuning was over. Do not tune to them: move one to tuned.cu first, and write another.
// unseen.c has a loop for each.
#include "kernel.cuh"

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
