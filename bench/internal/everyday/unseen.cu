// Kernels that were written once the tuning was over. Do not tune to them: move one to tuned.cu first, and write another.
// unseen.c has a loop for each.
#include "kernel.cuh"

// A block normalises a group of 4 channels of n values. There are 32 channels.
KERNEL groupnorm(const float *in, const float *gain, const float *bias, float *out, int n) {
  __shared__ float sums[8], squares[8];
  int t = threadIdx.x, size = 4 * n;
  in += blockIdx.x * size, out += blockIdx.x * size;
  float sum = 0, square = 0;
  for (int i = t; i < size; i += blockDim.x) sum += in[i], square += in[i] * in[i];
  sum = warp_sum(sum), square = warp_sum(square);
  if (t % 32 == 0) sums[t / 32] = sum, squares[t / 32] = square;
  __syncthreads();
  sum = square = 0;
  for (int w = 0; w < 8; w++) sum += sums[w], square += squares[w];
  float mean = sum / size, scale = rsqrtf(square / size - mean * mean + 1e-5f);
  for (int i = t; i < size; i += blockDim.x) {
    int c = blockIdx.x % 8 * 4 + i / n;
    out[i] = (in[i] - mean) * scale * gain[c] + bias[c];
  }
}

__device__ inline void nesterov_step(float &weight, float gradient, float &velocity) {
  gradient = fminf(fmaxf(gradient, -0.5f), 0.5f) + 0.01f * weight;
  velocity = 0.9f * velocity + gradient;
  weight -= 0.1f * (gradient + 0.9f * velocity);
}

// The output is the new weights, then the new velocities.
KERNEL nesterov(const float4 *weights, const float4 *gradients, const float4 *velocities, float4 *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  float4 w = weights[i], g = gradients[i], v = velocities[i];
  nesterov_step(w.x, g.x, v.x), nesterov_step(w.y, g.y, v.y), nesterov_step(w.z, g.z, v.z), nesterov_step(w.w, g.w, v.w);
  out[i] = w, out[n + i] = v;
}

// Drops a tenth of the values and adds a residual. A thread draws four numbers from Philox.
KERNEL dropout(const float *in, const float *residual, const unsigned *seed, float *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  unsigned r[4] = {(unsigned)i}, k0 = seed[0], k1 = seed[1];
  for (int round = 0; round < 10; round++, k0 += 0x9e3779b9, k1 += 0xbb67ae85) {
    unsigned p = r[0], q = r[2];
    r[0] = __umulhi(q, 0xcd9e8d57) ^ r[1] ^ k0, r[1] = q * 0xcd9e8d57;
    r[2] = __umulhi(p, 0xd2511f53) ^ r[3] ^ k1, r[3] = p * 0xd2511f53;
  }
  for (int k = 0; k < 4; k++) out[k * n + i] = residual[k * n + i] + (r[k] > 0x19999999) * in[k * n + i] * (1 / 0.9f);
}

// Filters each of 64 channels of n by n pixels by its own 3 by 3. Channels are innermost.
KERNEL depthwise(const float *in, const float *filters, const float *bias, float *out, int n) {
  int i = INDEX, c = i % 64, x = i / 64 % n, y = i / 64 / n;
  if (y >= n) return;
  float sum = bias[c];
  for (int j = 0; j < 3; j++)
    for (int k = 0; k < 3; k++) {
      int v = y + j - 1, u = x + k - 1;
      if (v >= 0 && v < n && u >= 0 && u < n) sum += in[(v * n + u) * 64 + c] * filters[(j * 3 + k) * 64 + c];
    }
  out[i] = fminf(fmaxf(sum, 0), 6);
}

// Adds each token's gradient to its row of the table. Token 0 is padding.
KERNEL embedding_grad(const float *gradient, const int *tokens, void *, float *out, int n) {
  int token = tokens[blockIdx.x];
  if (token == 0) return;
  for (int d = threadIdx.x; d < n; d += blockDim.x) atomicAdd(&out[token * n + d], gradient[blockIdx.x * n + d]);
}

// A convolution of 3 taps in signed bytes, from 32 channels to 32, which scales its sums back to bytes.
KERNEL conv_int8(const int *in, const int *weights, const int *bias, int8_t *out, int n) {
  int k = threadIdx.x, at = blockIdx.x * blockDim.y + threadIdx.y;
  if (at >= n) return;
  int sum = bias[k];
  for (int w = 0; w < 24; w++) sum = __dp4a(in[at * 8 + w], weights[k * 24 + w], sum);
  out[at * 32 + k] = min(max((sum * 75 + 32768) >> 16, -128), 127);
}

// The scaled scores of n queries and keys, in heads of 64. A warp makes a row of tiles.
KERNEL scores_wmma(const half *q, const half *k, void *, float *out, int n) {
  using namespace nvcuda::wmma;
  int head = blockIdx.x, row = head * n + threadIdx.x / 32 * 16;
  fragment<matrix_a, 16, 16, 16, half, row_major> queries[4];
  fragment<matrix_b, 16, 16, 16, half, col_major> keys;
  fragment<accumulator, 16, 16, 16, float> sum;
  for (int d = 0; d < 4; d++) load_matrix_sync(queries[d], q + row * 64 + d * 16, 64);
  for (int col = 0; col < n; col += 16) {
    fill_fragment(sum, 0);
    for (int d = 0; d < 4; d++) {
      load_matrix_sync(keys, k + (head * n + col) * 64 + d * 16, 64);
      mma_sync(sum, queries[d], keys, sum);
    }
    for (int i = 0; i < sum.num_elements; i++) sum.x[i] *= 0.125f;
    store_matrix_sync(out + row * n + col, sum, n, mem_row_major);
  }
}

// A block attends one query of 128 to a cache of n tokens. Each of its 4 warps keeps a running softmax.
KERNEL decode_attention(const float *q, const half *k, const half *v, float *out, int n) {
  __shared__ float tops[4], totals[4], parts[4][128];
  int t = threadIdx.x, lane = t % 32, warp = t / 32;
  float query[4], sums[4] = {}, top = -INFINITY, total = 0;
  for (int d = 0; d < 4; d++) query[d] = q[blockIdx.x * 128 + d * 32 + lane];
  for (int j = warp; j < n; j += 4) {
    int at = (blockIdx.x * n + j) * 128 + lane;
    float score = 0;
    for (int d = 0; d < 4; d++) score += query[d] * __half2float(k[at + d * 32]);
    score = warp_sum(score) * 0.088f;
    float next = fmaxf(top, score), fade = __expf(top - next), weight = __expf(score - next);
    top = next, total = total * fade + weight;
    for (int d = 0; d < 4; d++) sums[d] = sums[d] * fade + weight * __half2float(v[at + d * 32]);
  }
  if (lane == 0) tops[warp] = top, totals[warp] = total;
  for (int d = 0; d < 4; d++) parts[warp][d * 32 + lane] = sums[d];
  __syncthreads();
  top = fmaxf(fmaxf(tops[0], tops[1]), fmaxf(tops[2], tops[3])), total = 0;
  float sum = 0;
  for (int w = 0; w < 4; w++) {
    float fade = __expf(tops[w] - top);
    sum += parts[w][t] * fade, total += totals[w] * fade;
  }
  out[blockIdx.x * 128 + t] = sum / total;
}

// Splits n tokens of queries, keys and values into 12 heads of 64, and adds a bias.
KERNEL split_heads(const float *in, const float *bias, void *, float *out, int n) {
  int i = INDEX;
  if (i >= n * 768) return;
  int d = i % 64, token = i / 64 % n, head = i / (64 * n);
  for (int part = 0; part < 3; part++) {
    int column = part * 768 + head * 64 + d;
    out[part * n * 768 + i] = in[token * 2304 + column] + bias[column];
  }
}

// The matrix is stored by columns, and the vector passes through shared memory.
KERNEL gemv(const float *matrix, const float *x, const float *y, float *out, int n) {
  __shared__ float xs[128];
  int row = INDEX;
  float sum = 0;
  for (int base = 0; base < n; base += 128) {
    xs[threadIdx.x] = x[base + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < 128; j++) sum += matrix[(base + j) * n + row] * xs[j];
    __syncthreads();
  }
  out[row] = 2 * sum + 0.5f * y[row];
}

// A block factors a matrix of 16 by 16, whose diagonal it first makes dominant.
KERNEL cholesky(const float *in, void *, void *, float *out, int) {
  __shared__ float s[16][17];
  int x = threadIdx.x, y = threadIdx.y, i = blockIdx.x * 256 + y * 16 + x;
  s[y][x] = in[i] + (x == y ? 17 : 0);
  for (int k = 0; k < 16; k++) {
    if (x == k && y == k) s[k][k] = sqrtf(s[k][k]);
    __syncthreads();
    if (x == k && y > k) s[y][k] /= s[k][k];
    __syncthreads();
    if (x > k && y >= x) s[y][x] -= s[y][k] * s[x][k];
  }
  out[i] = y >= x ? s[y][x] : 0;
}

// Each thread solves a symmetric tridiagonal system of 32. The n systems are interleaved.
KERNEL thomas(const float *side, const float *diagonal, const float *right, float *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  float upper[32], value[32], below = 0, u = 0, x = 0;
  for (int k = 0; k < 32; k++) {
    float above = side[k * n + i], scale = 1 / (diagonal[k * n + i] + 3 - below * u);
    upper[k] = u = above * scale, value[k] = x = (right[k * n + i] - below * x) * scale, below = above;
  }
  x = 0;
  for (int k = 31; k >= 0; k--) out[k * n + i] = x = value[k] - upper[k] * x;
}

// The distance between each pair from two sets of n points, which have 64 coordinates.
KERNEL distances(const float *p, const float *q, void *, float *out, int n) {
  __shared__ float ps[16][17], qs[16][17];
  int tx = threadIdx.x, ty = threadIdx.y;
  float sum = 0;
  for (int base = 0; base < 64; base += 16) {
    ps[ty][tx] = p[ROW * 64 + base + tx], qs[ty][tx] = q[(blockIdx.x * 16 + ty) * 64 + base + tx];
    __syncthreads();
    for (int k = 0; k < 16; k++) {
      float d = ps[ty][k] - qs[tx][k];
      sum += d * d;
    }
    __syncthreads();
  }
  out[ROW * n + COLUMN] = sqrtf(sum);
}

__constant__ float bell[7] = {0.2f, 0.176f, 0.121f, 0.065f, 0.027f, 0.009f, 0.002f};

// The pass of a separable blur that runs along the rows.
KERNEL gaussian(const float *in, void *, void *, float *out, int n) {
  __shared__ float row[128 + 12];
  int t = threadIdx.x, first = blockIdx.x * 128;
  for (int i = t; i < 128 + 12; i += 128) row[i] = in[blockIdx.y * n + min(max(first + i - 6, 0), n - 1)];
  __syncthreads();
  float sum = bell[0] * row[t + 6];
  for (int k = 1; k <= 6; k++) sum += bell[k] * (row[t + 6 - k] + row[t + 6 + k]);
  out[blockIdx.y * n + first + t] = sum;
}

// Corrects the radial distortion of a lens.
KERNEL undistort(cudaTextureObject_t image, void *, void *, float *out, int n) {
  float centre = 0.5f * n, x = (COLUMN + 0.5f - centre) / centre, y = (ROW + 0.5f - centre) / centre;
  float r2 = x * x + y * y, scale = centre * (1 + r2 * (0.02f * r2 - 0.12f));
  out[ROW * n + COLUMN] = tex2D<float>(image, centre + x * scale, centre + y * scale);
}

// Finds which of 16 shifts best matches a window of 3 by 3.
KERNEL stereo(const uint8_t *left, const uint8_t *right, void *, uint8_t *out, int n) {
  int x = COLUMN, y = ROW, best = 1 << 30, which = 0;
  if (x < 16 || y < 1 || x >= n - 1 || y >= n - 1) return;
  for (int d = 0; d < 16; d++) {
    int cost = 0;
    for (int j = -1; j <= 1; j++)
      for (int i = -1; i <= 1; i++) cost += abs(left[(y + j) * n + x + i] - right[(y + j) * n + x + i - d]);
    if (cost < best) best = cost, which = d;
  }
  out[y * n + x] = which;
}

// Lays one image over another, by its alpha.
KERNEL blend(const uchar4 *front, const uchar4 *back, void *, uchar4 *out, int n) {
  int x = COLUMN, y = ROW;
  if (x >= n || y >= n) return;
  uchar4 f = front[y * n + x], b = back[y * n + x];
  int rest = 255 - f.w;
  out[y * n + x] = make_uchar4((f.x * f.w + b.x * rest) / 255, (f.y * f.w + b.y * rest) / 255, (f.z * f.w + b.z * rest) / 255, f.w + b.w * rest / 255);
}

// Each thread filters one of n interleaved channels of 512 samples.
KERNEL biquad(const int16_t *in, const float *gains, void *, float *out, int n) {
  int c = INDEX;
  if (c >= n) return;
  float gain = gains[c] / 32768, first = 0, second = 0;
  for (int t = 0; t < 512; t++) {
    float x = in[t * n + c] * gain, y = 0.2f * x + first;
    first = 0.4f * x + 0.37f * y + second, second = 0.2f * x - 0.19f * y;
    out[t * n + c] = y;
  }
}

// Each block takes 512 samples through every level of the Haar wavelet.
KERNEL haar(const float *in, void *, void *, float *out, int) {
  __shared__ float s[512];
  int t = threadIdx.x;
  in += blockIdx.x * 512, out += blockIdx.x * 512;
  s[t] = in[t], s[t + 256] = in[t + 256];
  for (int count = 256, step = 1; count > 0; count /= 2, step *= 2) {
    __syncthreads();
    if (t < count) {
      float p = s[2 * t * step], q = s[(2 * t + 1) * step];
      s[2 * t * step] = (p + q) * 0.70710678f, out[count + t] = (p - q) * 0.70710678f;
    }
  }
  if (t == 0) out[0] = s[0];
}

__device__ inline float mix(float p, float q, float share) { return p + share * (q - p); }

// Carries a density along a velocity, by looking back and interpolating in a cube.
KERNEL advect(const float *density, const float3 *velocity, void *, float *out, int n) {
  int x = COLUMN, y = ROW, z = blockIdx.z * blockDim.z + threadIdx.z, i = (z * n + y) * n + x;
  float3 speed = velocity[i];
  float last = n - 1.001f, u = fminf(fmaxf(x - 2 * speed.x, 0), last), v = fminf(fmaxf(y - 2 * speed.y, 0), last), w = fminf(fmaxf(z - 2 * speed.z, 0), last);
  x = u, y = v, z = w, u -= x, v -= y, w -= z;
  const float *p = density + (z * n + y) * n + x, *q = p + n * n;
  out[i] = mix(mix(mix(p[0], p[1], u), mix(p[n], p[n + 1], u), v), mix(mix(q[0], q[1], u), mix(q[n], q[n + 1], u), v), w);
}

// A Metropolis step for the spins of one colour, whose neighbours have the other.
KERNEL ising(const int8_t *mine, const int8_t *others, const float *random, int8_t *out, int n) {
  int x = COLUMN, y = ROW, i = y * n + x;
  int up = y > 0 ? y - 1 : n - 1, down = y + 1 < n ? y + 1 : 0, side = y % 2 ? (x + 1 < n ? x + 1 : 0) : (x > 0 ? x - 1 : n - 1);
  int around = others[up * n + x] + others[i] + others[down * n + x] + others[y * n + side], spin = mine[i];
  out[i] = fabsf(random[i]) < expf(-0.88f * around * spin) ? -spin : spin;
}

// Shares each particle's charge among the four nearest points of a grid of 128 by 128.
KERNEL deposit(const float2 *at, const float *charges, void *, float *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  float u = (at[i].x + 1) * 63, v = (at[i].y + 1) * 63, q = charges[i];
  int x = u, y = v;
  u -= x, v -= y, out += y * 128 + x;
  atomicAdd(out, q * (1 - u) * (1 - v)), atomicAdd(out + 1, q * u * (1 - v));
  atomicAdd(out + 128, q * (1 - u) * v), atomicAdd(out + 129, q * u * v);
}

// Marches each ray until it meets a torus or the floor, and gives its depth.
KERNEL raymarch(void *, void *, void *, float *out, int n) {
  float u = 2.f * COLUMN / n - 1, v = 2.f * ROW / n - 1, w = rsqrtf(u * u + v * v + 1), depth = 0;
  for (int step = 0; step < 64 && depth < 10; step++) {
    float x = u * w * depth, y = v * w * depth, z = w * depth - 2.5f, ring = sqrtf(x * x + y * y) - 1;
    float gap = fminf(sqrtf(ring * ring + z * z) - 0.4f, y + 1.5f);
    if (gap < 1e-4f) break;
    depth += gap;
  }
  out[ROW * n + COLUMN] = fminf(depth, 10);
}

// The screened potential of 32 charges at each point of a cube.
KERNEL potential(const float4 *atoms, void *, void *, float *out, int n) {
  __shared__ float4 near[32];
  int x = COLUMN, y = ROW, z = blockIdx.z * blockDim.z + threadIdx.z, t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (t < 32) near[t] = atoms[t];
  __syncthreads();
  float step = 2.f / n, sum = 0;
  for (int k = 0; k < 32; k++) {
    float dx = x * step - 1 - near[k].x, dy = y * step - 1 - near[k].y, dz = z * step - 1 - near[k].z, r = sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    sum += near[k].w * __expf(-r) / r;
  }
  out[(z * n + y) * n + x] = sum;
}

// A bottom-up step of breadth-first search: each node that is not yet reached looks for a parent at level 3.
KERNEL bfs(const int *starts, const int *edges, const int *levels, int *out, int n) {
  int node = INDEX, parent = -1;
  if (node >= n) return;
  if (levels[node] > 3)
    for (int e = starts[node]; e < starts[node + 1]; e++)
      if (levels[edges[e]] == 3) {
        parent = edges[e];
        break;
      }
  out[node] = parent;
}

// Labels each node of a union-find forest with its root.
KERNEL find_roots(const int *parents, void *, void *, int *out, int n) {
  int i = INDEX, root = i;
  if (i >= n) return;
  while (parents[root] != root) root = parents[root];
  out[i] = root;
}

// A sparse product from entries sorted by row. A warp sums each run of a row, whose last lane adds it.
KERNEL coo_spmv(const int *rows, const int *cols, const float *x, float *out, int n) {
  int i = INDEX, lane = threadIdx.x % 32, row = rows[i];
  float sum = x[i] * x[n + cols[i]];
  for (int d = 1; d < 32; d *= 2) {
    float left = __shfl_up_sync(~0u, sum, d);
    if (__shfl_up_sync(~0u, row, d) == row && lane >= d) sum += left;
  }
  if (__shfl_down_sync(~0u, row, 1) != row || lane == 31) atomicAdd(&out[row], sum);
}

// Each block sorts its 256 keys by their lowest byte, a bit at a time.
KERNEL radix_sort(const unsigned *in, void *, void *, unsigned *out, int) {
  __shared__ unsigned keys[256], counts[8];
  unsigned t = threadIdx.x, lane = t % 32, key = in[INDEX];
  for (int bit = 0; bit < 8; bit++) {
    unsigned one = key >> bit & 1, ones = __ballot_sync(~0u, one), before = __popc(ones & ((1u << lane) - 1)), total = 0;
    if (lane == 0) counts[t / 32] = __popc(ones);
    __syncthreads();
    for (int w = 0; w < 8; w++) total += counts[w], before += w < t / 32 ? counts[w] : 0;
    keys[one ? 256 - total + before : t - before] = key;
    __syncthreads();
    key = keys[t];
  }
  out[INDEX] = key;
}

// Each block makes the exclusive sums of its 512 items, by sweeping up a tree and down again.
KERNEL blelloch(const int *in, void *, void *, int *out, int) {
  __shared__ int s[512];
  int t = threadIdx.x, step = 1;
  in += blockIdx.x * 512, out += blockIdx.x * 512;
  s[t] = in[t], s[t + 256] = in[t + 256];
  for (int count = 256; count > 0; count /= 2, step *= 2) {
    __syncthreads();
    if (t < count) s[step * (2 * t + 2) - 1] += s[step * (2 * t + 1) - 1];
  }
  if (t == 0) s[511] = 0;
  for (int count = 1; count <= 256; count *= 2) {
    step /= 2;
    __syncthreads();
    if (t < count) {
      int right = step * (2 * t + 2) - 1, left = s[right - step];
      s[right - step] = s[right], s[right] += left;
    }
  }
  __syncthreads();
  out[t] = s[t], out[t + 256] = s[t + 256];
}

// Each block finds the order of its 64 scores, by counting those that come before each.
KERNEL argsort(const float *in, void *, void *, int *out, int) {
  __shared__ float s[64];
  int t = threadIdx.x, rank = 0;
  float mine = s[t] = in[INDEX];
  __syncthreads();
  for (int j = 0; j < 64; j++) rank += s[j] < mine || (s[j] == mine && j < t);
  out[blockIdx.x * 64 + rank] = t;
}

__device__ const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

KERNEL base64(const uint8_t *in, void *, void *, char *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  unsigned bits = in[3 * i] << 16 | in[3 * i + 1] << 8 | in[3 * i + 2];
  for (int k = 0; k < 4; k++) out[4 * i + k] = alphabet[bits >> (18 - 6 * k) & 63];
}

// The FNV-1a hash of each string of a column.
KERNEL hash_strings(const int *starts, const uint8_t *text, void *, uint64_t *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  uint64_t h = 0xcbf29ce484222325;
  for (int j = starts[i]; j < starts[i + 1]; j++) h = (h ^ text[j]) * 0x100000001b3;
  out[i] = h;
}

// Counts the lines and the words of a text.
KERNEL count_words(const char *text, void *, void *, unsigned *out, int n) {
  unsigned lines = 0, words = 0;
  for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) {
    lines += __popc(__ballot_sync(~0u, text[i] == '\n'));
    words += __popc(__ballot_sync(~0u, text[i] > ' ' && (i == 0 || text[i - 1] <= ' ')));
  }
  if (threadIdx.x % 32 == 0) atomicAdd(out, lines), atomicAdd(out + 1, words);
}

// Looks each key up in a table of 2^16 keys and rows, with linear probing. An empty slot's key is -1.
KERNEL hash_join(const int2 *table, const int *keys, void *, int *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  int key = keys[i];
  unsigned slot = key * 0x9e3779b1u >> 16;
  while (table[slot].x != key && table[slot].x != -1) slot = (slot + 1) & 0xffff;
  out[i] = table[slot].x == key ? table[slot].y : -1;
}

// The count and the sum of the prices in each of 64 groups, over the rows that are early enough.
KERNEL group_by(const int *groups, const int *dates, const unsigned *prices, unsigned long long *out, int n) {
  __shared__ unsigned long long totals[128];
  int t = threadIdx.x;
  if (t < 128) totals[t] = 0;
  __syncthreads();
  for (int i = INDEX; i < n; i += gridDim.x * blockDim.x)
    if (dates[i] < 300) atomicAdd(&totals[2 * groups[i]], 1ull), atomicAdd(&totals[2 * groups[i] + 1], (unsigned long long)prices[i]);
  __syncthreads();
  if (t < 128) atomicAdd(&out[t], totals[t]);
}

// Counts the rows in each cell of a table of 64 ranges, given by their edges, and 100 labels.
KERNEL crosstab(const int *values, const int *labels, const int *edges, unsigned *out, int n) {
  __shared__ int near[64];
  if (threadIdx.x < 64) near[threadIdx.x] = edges[threadIdx.x];
  __syncthreads();
  int i = INDEX, bin = 0;
  if (i >= n) return;
  for (int step = 32; step > 0; step /= 2)
    if (near[bin + step] <= values[i]) bin += step;
  atomicInc(&out[bin * 100 + labels[i]], ~0u);
}

// The mean of the last 16 values of a column of doubles, leaving out those whose bit says null.
KERNEL rolling_mean(const double *values, const unsigned *valid, void *, float *out, int n) {
  int i = INDEX, count = 0;
  if (i >= n) return;
  double sum = 0;
  for (int j = max(i - 15, 0); j <= i; j++)
    if (valid[j / 32] >> j % 32 & 1) sum += values[j], count++;
  out[i] = count ? sum / count : 0;
}

// Finds, by Newton's method, the volatility at which a call on a forward of 1 has its quoted time value.
KERNEL implied_volatility(const float *strikes, const float *years, const float *quotes, float *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  float strike = strikes[i], root = sqrtf(years[i]), price = fmaxf(1 - strike, 0) + 0.08f * quotes[i], money = -logf(strike), sigma = 0.8f;
  for (int k = 0; k < 20; k++) {
    float spread = sigma * root, d = money / spread + 0.5f * spread;
    float step = (normcdff(d) - strike * normcdff(d - spread) - price) / (0.39894228f * root * expf(-0.5f * d * d));
    sigma -= step;
    if (fabsf(step) < 1e-4f) break;
  }
  out[i] = sigma;
}

// The price and the duration of bonds that pay twice a year, on a curve of yearly rates.
KERNEL bonds(const double *coupons, const int *terms, const double *curve, float2 *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  double price = 0, weighted = 0;
  for (int k = 0; k <= terms[i]; k++) {
    double time = 0.5 * (k + 1), rate = 0.025 * (curve[(k + 1) / 2] + curve[(k + 2) / 2]);
    double value = (4 * coupons[i] + (k == terms[i] ? 100 : 0)) * exp(-rate * time);
    price += value, weighted += time * value;
  }
  out[i] = make_float2(price, weighted / price);
}
