// Each loop does its kernel's job in the natural way for a CPU.
#include "loop.h"

#include <stdlib.h>

static inline float limit(float x, float lo, float hi) { return x < lo ? lo : x > hi ? hi : x; }

static inline float mix(float p, float q, float share) { return p + share * (q - p); }

LOOP(groupnorm, float, float, float, float) {
  EACH(group, 192) {
    float sum = 0, square = 0;
    EACH(i, 4 * n) sum += a[i], square += a[i] * a[i];
    float mean = sum / (4 * n), scale = 1 / sqrtf(square / (4 * n) - mean * mean + 1e-5f);
    EACH(k, 4) EACH(i, n) *out++ = (*a++ - mean) * scale * b[group % 8 * 4 + k] + c[group % 8 * 4 + k];
  }
}

LOOP(nesterov, float, float, float, float) {
  EACH(i, 4 * n) {
    float gradient = limit(b[i], -0.5f, 0.5f) + 0.01f * a[i], velocity = 0.9f * c[i] + gradient;
    out[i] = a[i] - 0.1f * (gradient + 0.9f * velocity), out[4 * n + i] = velocity;
  }
}

LOOP(dropout, float, float, unsigned, float) {
  EACH(i, n) {
    unsigned r[4] = {i}, k0 = c[0], k1 = c[1];
    EACH(round, 10) {
      uint64_t p = r[0] * 0xd2511f53ull, q = r[2] * 0xcd9e8d57ull;
      r[0] = q >> 32 ^ r[1] ^ k0, r[1] = q, r[2] = p >> 32 ^ r[3] ^ k1, r[3] = p;
      k0 += 0x9e3779b9, k1 += 0xbb67ae85;
    }
    EACH(k, 4) out[k * n + i] = b[k * n + i] + (r[k] > 0x19999999) * a[k * n + i] * (1 / 0.9f);
  }
}

LOOP(depthwise, float, float, float, float) {
  EACH(y, n) EACH(x, n) EACH(channel, 64) {
    float sum = c[channel];
    EACH(j, 3) EACH(k, 3) {
      int v = y + j - 1, u = x + k - 1;
      if (v >= 0 && v < n && u >= 0 && u < n) sum += a[(v * n + u) * 64 + channel] * b[(j * 3 + k) * 64 + channel];
    }
    *out++ = limit(sum, 0, 6);
  }
}

LOOP(embedding_grad, float, int, void, float) {
  EACH(i, 4096) if (b[i]) EACH(d, n) out[b[i] * n + d] += a[i * n + d];
}

LOOP(conv_int8, int8_t, int8_t, int, int8_t) {
  EACH(at, n) EACH(k, 32) {
    int sum = c[k];
    EACH(i, 96) sum += a[at * 32 + i] * b[k * 96 + i];
    out[at * 32 + k] = clamp((sum * 75 + 32768) >> 16, -128, 127);
  }
}

LOOP(scores_wmma, uint16_t, uint16_t, void, float) {
  EACH(head, 4) EACH(i, n) EACH(j, n) {
    float sum = 0;
    EACH(d, 64) sum += widen(a[(head * n + i) * 64 + d]) * widen(b[(head * n + j) * 64 + d]);
    *out++ = 0.125f * sum;
  }
}

LOOP(decode_attention, float, uint16_t, uint16_t, float) {
  EACH(head, 16) {
    float scores[n], sums[128] = {0}, top = -INFINITY, total = 0;
    EACH(j, n) {
      float score = 0;
      EACH(d, 128) score += a[head * 128 + d] * widen(b[(head * n + j) * 128 + d]);
      scores[j] = score * 0.088f, top = scores[j] > top ? scores[j] : top;
    }
    EACH(j, n) {
      float weight = expf(scores[j] - top);
      total += weight;
      EACH(d, 128) sums[d] += weight * widen(c[(head * n + j) * 128 + d]);
    }
    EACH(d, 128) *out++ = sums[d] / total;
  }
}

LOOP(split_heads, float, float, void, float) {
  EACH(head, 3 * 12) EACH(token, n) EACH(d, 64) *out++ = a[token * 2304 + head * 64 + d] + b[head * 64 + d];
}

LOOP(gemv, float, float, float, float) {
  EACH(i, n) out[i] = 0.5f * c[i];
  EACH(j, n) {
    float x = 2 * b[j];
    EACH(i, n) out[i] += a[j * n + i] * x;
  }
}

LOOP(cholesky, float, void, void, float) {
  for (const float *end = a + 256 * n; a < end; a += 256, out += 256) EACH(y, 16) EACH(x, y + 1) {
    float sum = a[y * 16 + x];
    EACH(k, x) sum -= out[y * 16 + k] * out[x * 16 + k];
    out[y * 16 + x] = x == y ? sqrtf(sum + 17) : sum / out[x * 17];
  }
}

LOOP(thomas, float, float, float, float) {
  EACH(i, n) {
    float upper[32], value[32], below = 0, u = 0, x = 0;
    EACH(k, 32) {
      float above = a[k * n + i], scale = 1 / (b[k * n + i] + 3 - below * u);
      upper[k] = u = above * scale, value[k] = x = (c[k * n + i] - below * x) * scale, below = above;
    }
    x = 0;
    for (int k = 31; k >= 0; k--) out[k * n + i] = x = value[k] - upper[k] * x;
  }
}

LOOP(distances, float, float, void, float) {
  EACH(i, n) EACH(j, n) {
    float sum = 0;
    EACH(k, 64) sum += (a[i * 64 + k] - b[j * 64 + k]) * (a[i * 64 + k] - b[j * 64 + k]);
    out[i * n + j] = sqrtf(sum);
  }
}

LOOP(gaussian, float, void, void, float) {
  static const float bell[7] = {0.2f, 0.176f, 0.121f, 0.065f, 0.027f, 0.009f, 0.002f};
  for (const float *end = a + n * n; a < end; a += n) EACH(x, n) {
    float sum = bell[0] * a[x];
    for (int k = 1; k <= 6; k++) sum += bell[k] * (a[x < k ? 0 : x - k] + a[x + k < n ? x + k : n - 1]);
    *out++ = sum;
  }
}

// Every sample lies inside the image.
LOOP(undistort, float, void, void, float) {
  float centre = 0.5f * n;
  EACH(row, n) EACH(column, n) {
    float x = (column + 0.5f - centre) / centre, y = (row + 0.5f - centre) / centre;
    float r2 = x * x + y * y, scale = centre * (1 + r2 * (0.02f * r2 - 0.12f)), u = centre + x * scale - 0.5f, v = centre + y * scale - 0.5f;
    int i = u, j = v;
    const float *p = a + j * n + i;
    *out++ = mix(mix(p[0], p[1], u - i), mix(p[n], p[n + 1], u - i), v - j);
  }
}

LOOP(stereo, uint8_t, uint8_t, void, uint8_t) {
  for (int y = 1; y < n - 1; y++)
    for (int x = 16; x < n - 1; x++) {
      int best = 1 << 30, which = 0, corner = (y - 1) * n + x - 1;
      EACH(d, 16) {
        int cost = 0;
        EACH(j, 3) EACH(i, 3) cost += abs(a[corner + j * n + i] - b[corner + j * n + i - d]);
        if (cost < best) best = cost, which = d;
      }
      out[y * n + x] = which;
    }
}

LOOP(blend, uint8_t, uint8_t, void, uint8_t) {
  EACH(i, n * n) {
    int alpha = a[4 * i + 3], rest = 255 - alpha;
    EACH(k, 3) out[4 * i + k] = (a[4 * i + k] * alpha + b[4 * i + k] * rest) / 255;
    out[4 * i + 3] = alpha + b[4 * i + 3] * rest / 255;
  }
}

LOOP(biquad, int16_t, float, void, float) {
  float first[n], second[n];
  EACH(i, n) first[i] = second[i] = 0;
  EACH(t, 512) EACH(i, n) {
    float x = a[t * n + i] * (b[i] / 32768), y = 0.2f * x + first[i];
    first[i] = 0.4f * x + 0.37f * y + second[i], second[i] = 0.2f * x - 0.19f * y;
    out[t * n + i] = y;
  }
}

LOOP(haar, float, void, void, float) {
  for (const float *end = a + n; a < end; a += 512, out += 512) {
    float s[512];
    memcpy(s, a, sizeof s);
    for (int count = 256; count > 0; count /= 2) EACH(i, count) {
      float p = s[2 * i], q = s[2 * i + 1];
      s[i] = (p + q) * 0.70710678f, out[count + i] = (p - q) * 0.70710678f;
    }
    out[0] = s[0];
  }
}

LOOP(advect, float, float, void, float) {
  float last = n - 1.001f;
  EACH(z, n) EACH(y, n) EACH(x, n) {
    float u = limit(x - 2 * b[0], 0, last), v = limit(y - 2 * b[1], 0, last), w = limit(z - 2 * b[2], 0, last);
    int i = u, j = v, k = w;
    u -= i, v -= j, w -= k, b += 3;
    const float *p = a + (k * n + j) * n + i, *q = p + n * n;
    *out++ = mix(mix(mix(p[0], p[1], u), mix(p[n], p[n + 1], u), v), mix(mix(q[0], q[1], u), mix(q[n], q[n + 1], u), v), w);
  }
}

LOOP(ising, int8_t, int8_t, float, int8_t) {
  EACH(y, n) EACH(x, n) {
    int i = y * n + x, up = y > 0 ? y - 1 : n - 1, down = y + 1 < n ? y + 1 : 0, side = y % 2 ? (x + 1 < n ? x + 1 : 0) : (x > 0 ? x - 1 : n - 1);
    int around = b[up * n + x] + b[i] + b[down * n + x] + b[y * n + side];
    out[i] = fabsf(c[i]) < expf(-0.88f * around * a[i]) ? -a[i] : a[i];
  }
}

LOOP(deposit, float, float, void, float) {
  EACH(i, n) {
    float u = (a[2 * i] + 1) * 63, v = (a[2 * i + 1] + 1) * 63, q = b[i];
    int x = u, y = v;
    float *p = out + y * 128 + x;
    u -= x, v -= y;
    p[0] += q * (1 - u) * (1 - v), p[1] += q * u * (1 - v), p[128] += q * (1 - u) * v, p[129] += q * u * v;
  }
}

LOOP(raymarch, void, void, void, float) {
  EACH(row, n) EACH(column, n) {
    float u = 2.f * column / n - 1, v = 2.f * row / n - 1, w = 1 / sqrtf(u * u + v * v + 1), depth = 0;
    for (int step = 0; step < 64 && depth < 10; step++) {
      float x = u * w * depth, y = v * w * depth, z = w * depth - 2.5f, ring = sqrtf(x * x + y * y) - 1;
      float torus = sqrtf(ring * ring + z * z) - 0.4f, gap = torus < y + 1.5f ? torus : y + 1.5f;
      if (gap < 1e-4f) break;
      depth += gap;
    }
    *out++ = depth < 10 ? depth : 10;
  }
}

LOOP(potential, float, void, void, float) {
  float step = 2.f / n;
  EACH(z, n) EACH(y, n) EACH(x, n) {
    float sum = 0;
    EACH(k, 32) {
      float dx = x * step - 1 - a[4 * k], dy = y * step - 1 - a[4 * k + 1], dz = z * step - 1 - a[4 * k + 2], r = sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
      sum += a[4 * k + 3] * expf(-r) / r;
    }
    *out++ = sum;
  }
}

LOOP(bfs, int, int, int, int) {
  EACH(node, n) {
    int parent = -1;
    if (c[node] > 3)
      for (int e = a[node]; e < a[node + 1]; e++)
        if (c[b[e]] == 3) {
          parent = b[e];
          break;
        }
    out[node] = parent;
  }
}

LOOP(find_roots, int, void, void, int) {
  EACH(i, n) {
    int root = i;
    while (a[root] != root) root = a[root];
    out[i] = root;
  }
}

LOOP(coo_spmv, int, int, float, float) { EACH(i, n) out[a[i]] += c[i] * c[n + b[i]]; }

// A CPU sorts by a byte in one pass of counting.
LOOP(radix_sort, unsigned, void, void, unsigned) {
  for (const unsigned *end = a + n; a < end; a += 256, out += 256) {
    int starts[257] = {0};
    EACH(i, 256) starts[(a[i] & 255) + 1]++;
    EACH(i, 256) starts[i + 1] += starts[i];
    EACH(i, 256) out[starts[a[i] & 255]++] = a[i];
  }
}

LOOP(blelloch, int, void, void, int) {
  EACH(block, n / 512) {
    int sum = 0;
    EACH(i, 512) *out++ = sum, sum += *a++;
  }
}

LOOP(argsort, float, void, void, int) {
  for (const float *end = a + n; a < end; a += 64, out += 64) EACH(i, 64) {
    int j = i;
    for (; j > 0 && a[out[j - 1]] > a[i]; j--) out[j] = out[j - 1];
    out[j] = i;
  }
}

LOOP(base64, uint8_t, void, void, char) {
  EACH(i, n) {
    unsigned bits = a[3 * i] << 16 | a[3 * i + 1] << 8 | a[3 * i + 2];
    EACH(k, 4) *out++ = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"[bits >> (18 - 6 * k) & 63];
  }
}

LOOP(hash_strings, int, uint8_t, void, uint64_t) {
  EACH(i, n) {
    uint64_t h = 0xcbf29ce484222325;
    for (int j = a[i]; j < a[i + 1]; j++) h = (h ^ b[j]) * 0x100000001b3;
    out[i] = h;
  }
}

LOOP(count_words, char, void, void, unsigned) {
  unsigned lines = 0, words = 0, inside = 0;
  EACH(i, n) {
    unsigned letter = a[i] > ' ';
    lines += a[i] == '\n', words += letter && !inside, inside = letter;
  }
  out[0] += lines, out[1] += words;
}

LOOP(hash_join, int, int, void, int) {
  EACH(i, n) {
    unsigned slot = b[i] * 0x9e3779b1u >> 16;
    while (a[2 * slot] != b[i] && a[2 * slot] != -1) slot = (slot + 1) & 0xffff;
    out[i] = a[2 * slot] == b[i] ? a[2 * slot + 1] : -1;
  }
}

LOOP(group_by, int, int, unsigned, uint64_t) { EACH(i, n) if (b[i] < 300) out[2 * a[i]]++, out[2 * a[i] + 1] += c[i]; }

LOOP(crosstab, int, int, int, unsigned) {
  EACH(i, n) {
    int bin = 0;
    for (int step = 32; step > 0; step /= 2)
      if (c[bin + step] <= a[i]) bin += step;
    out[bin * 100 + b[i]]++;
  }
}

// A CPU slides the window.
LOOP(rolling_mean, double, unsigned, void, float) {
  double sum = 0;
  int count = 0;
  EACH(i, n) {
    int j = i - 16;
    if (b[i / 32] >> i % 32 & 1) sum += a[i], count++;
    if (j >= 0 && b[j / 32] >> j % 32 & 1) sum -= a[j], count--;
    out[i] = count ? sum / count : 0;
  }
}

static inline float normal_cdf(float x) { return 0.5f * erfcf(-0.70710678f * x); }

LOOP(implied_volatility, float, float, float, float) {
  EACH(i, n) {
    float strike = a[i], root = sqrtf(b[i]), price = (strike < 1 ? 1 - strike : 0) + 0.08f * c[i], money = -logf(strike), sigma = 0.8f;
    EACH(k, 20) {
      float spread = sigma * root, d = money / spread + 0.5f * spread;
      float step = (normal_cdf(d) - strike * normal_cdf(d - spread) - price) / (0.39894228f * root * expf(-0.5f * d * d));
      sigma -= step;
      if (fabsf(step) < 1e-4f) break;
    }
    out[i] = sigma;
  }
}

LOOP(bonds, double, int, double, float) {
  EACH(i, n) {
    double price = 0, weighted = 0;
    EACH(k, b[i] + 1) {
      double time = 0.5 * (k + 1), rate = 0.025 * (c[(k + 1) / 2] + c[(k + 2) / 2]);
      double value = (4 * a[i] + (k == b[i] ? 100 : 0)) * exp(-rate * time);
      price += value, weighted += time * value;
    }
    out[2 * i] = price, out[2 * i + 1] = weighted / price;
  }
}
