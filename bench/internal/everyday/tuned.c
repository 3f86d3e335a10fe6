// Each loop does its kernel's job in the natural way for a CPU.
#include "loop.h"

LOOP(spmv, int, int, float, float) {
  EACH(i, n) {
    float sum = 0;
    for (int j = a[i]; j < a[i + 1]; j++) sum += c[n + j] * c[b[j]];
    out[i] = sum;
  }
}

LOOP(gather, float, int, void, float) { EACH(i, n) out[i] = a[b[i]]; }

LOOP(scatter_add, float, int, void, float) { EACH(i, n) out[b[i]] += a[i]; }

LOOP(count_keys, int, void, void, unsigned) { EACH(i, n) out[a[i]] = out[a[i]] >= 0xffffff ? 0 : out[a[i]] + 1; }

LOOP(sum_by_key, int, unsigned, void, uint64_t) { EACH(i, n) out[a[i]] += b[i]; }

LOOP(heat3d, float, void, void, float) {
  EACH(z, n - 2) EACH(y, n - 2) EACH(x, n - 2) {
    int i = ((z + 1) * n + y + 1) * n + x + 1;
    out[i] = 0.4f * a[i] + 0.1f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n] + a[i - n * n] + a[i + n * n]);
  }
}

LOOP(gcd, unsigned, unsigned, void, unsigned) {
  EACH(i, n) {
    unsigned x = a[i], y = b[i];
    while (y) {
      unsigned r = x % y;
      x = y, y = r;
    }
    out[i] = x;
  }
}

LOOP(search, int, int, void, int) {
  EACH(i, n) {
    int lo = 0, hi = n;
    while (lo < hi) {
      int mid = (lo + hi) / 2;
      if (a[mid] < b[i]) lo = mid + 1; else hi = mid;
    }
    out[i] = lo;
  }
}

LOOP(matvec_q4, uint8_t, uint16_t, int8_t, float) {
  EACH(row, n) {
    float sum = 0;
    EACH(block, n / 32) {
      int dot = 0;
      EACH(i, 4) EACH(j, 4) {
        int w = a[row * (n / 2) + block * 16 + i * 4 + j];
        dot += (w & 15) * c[block * 32 + i * 8 + j] + (w >> 4) * c[block * 32 + i * 8 + 4 + j];
      }
      sum += widen(b[row * (n / 32) + block]) * dot;
    }
    out[row] = sum;
  }
}

LOOP(gemm_wmma, uint16_t, uint16_t, void, float) {
  EACH(i, n) EACH(j, n) {
    float sum = 0;
    EACH(k, n) sum += widen(a[i * n + k]) * widen(b[j * n + k]);
    out[i * n + j] = sum;
  }
}

// The weights have 8 bits, and the edges clamp, as in a texture unit.
LOOP(bilinear, float, void, void, float) {
  EACH(y, n) EACH(x, n) {
    int u = clamp((int)floorf((0.75f * x + 0.25f * y) * 256 + 0.5f) - 128, 0, (n - 1) * 256);
    int v = clamp((int)floorf((0.75f * y - 0.25f * x + 40) * 256 + 0.5f) - 128, 0, (n - 1) * 256);
    int x0 = u >> 8, x1 = clamp(x0 + 1, 0, n - 1), y0 = v >> 8, y1 = clamp(y0 + 1, 0, n - 1);
    float s = (u & 255) / 256.f, t = (v & 255) / 256.f;
    out[y * n + x] = (1 - t) * ((1 - s) * a[y0 * n + x0] + s * a[y0 * n + x1]) + t * ((1 - s) * a[y1 * n + x0] + s * a[y1 * n + x1]);
  }
}

LOOP(transpose, float, void, void, float) { EACH(y, n) EACH(x, n) out[y * n + x] = a[x * n + y]; }

LOOP(softmax, float, void, void, float) {
  for (const float *end = a + n * n; a < end; a += n, out += n) {
    float top = -INFINITY, sum = 0;
    EACH(i, n) top = a[i] > top ? a[i] : top;
    EACH(i, n) sum += out[i] = expf(a[i] - top);
    EACH(i, n) out[i] /= sum;
  }
}

LOOP(rmsnorm, float, float, void, float) {
  EACH(row, 256) {
    float sum = 0;
    EACH(i, n) sum += a[row * n + i] * a[row * n + i];
    float scale = 1 / sqrtf(sum / n + 1e-5f);
    EACH(i, n) out[row * n + i] = a[row * n + i] * scale * b[i];
  }
}

LOOP(scan, unsigned, void, void, unsigned) {
  EACH(block, n / 1024) {
    unsigned sum = 0;
    EACH(i, 1024) out[block * 1024 + i] = sum += a[block * 1024 + i];
  }
}

LOOP(bitonic, int, void, void, int) {
  memcpy(out, a, sizeof *a * n);
  for (int *s = out; s < out + n; s += 256)
    for (int k = 2; k <= 256; k *= 2)
      for (int j = k / 2; j > 0; j /= 2) EACH(t, 256) {
        int x = s[t], y = s[t ^ j];
        if ((t ^ j) > t && (x > y) == ((t & k) == 0)) s[t] = y, s[t ^ j] = x;
      }
}

LOOP(blur, uint8_t, float, void, float) {
  EACH(y, n) EACH(x, n) {
    float sum = 0;
    EACH(j, 5) EACH(i, 5) sum += b[j * 5 + i] * a[clamp(y + j - 2, 0, n - 1) * n + clamp(x + i - 2, 0, n - 1)];
    out[y * n + x] = sum;
  }
}

LOOP(nbody, float, void, void, float) {
  EACH(i, n) {
    float x = 0, y = 0, z = 0;
    EACH(j, n) {
      float dx = a[4 * j] - a[4 * i], dy = a[4 * j + 1] - a[4 * i + 1], dz = a[4 * j + 2] - a[4 * i + 2];
      float r = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f), s = a[4 * j + 3] * r * r * r;
      x += dx * s, y += dy * s, z += dz * s;
    }
    out[3 * i] = x, out[3 * i + 1] = y, out[3 * i + 2] = z;
  }
}

LOOP(nearest, float, float, void, float) {
  EACH(i, n) {
    float best = INFINITY;
    EACH(k, 16) {
      float sum = 0;
      EACH(d, 8) sum += (a[i * 8 + d] - b[k * 8 + d]) * (a[i * 8 + d] - b[k * 8 + d]);
      if (sum < best) best = sum;
    }
    out[i] = best;
  }
}

LOOP(hash64, uint64_t, void, void, uint64_t) {
  EACH(i, n) {
    uint64_t h = a[i];
    EACH(round, 4) h = (h ^ h >> 31) * 0x9e3779b97f4a7c15 + round;
    out[i] = h;
  }
}

LOOP(sgemm, float, float, void, float) {
  EACH(i, n) EACH(j, n) {
    float sum = 0;
    EACH(k, n) sum += a[i * n + k] * b[k * n + j];
    out[i * n + j] = sum;
  }
}

LOOP(grey, uint8_t, void, void, uint8_t) { EACH(i, n) out[i] = (77 * a[3 * i] + 150 * a[3 * i + 1] + 29 * a[3 * i + 2]) >> 8; }

LOOP(maxpool, float, void, void, float) {
  EACH(y, 8 * n / 2) EACH(x, n / 2) {
    const float *p = a + 2 * y * n + 2 * x;
    float top = p[0] > p[1] ? p[0] : p[1], bottom = p[n] > p[n + 1] ? p[n] : p[n + 1];
    *out++ = top > bottom ? top : bottom;
  }
}

LOOP(median, int, void, void, int) {
  EACH(i, n) {
    int window[9];
    EACH(k, 9) {
      int x = a[i + k], j = k;
      for (; j > 0 && window[j - 1] > x; j--) window[j] = window[j - 1];
      window[j] = x;
    }
    out[i] = window[4];
  }
}

LOOP(gelu, float, float, void, float) {
  EACH(row, n / 768) EACH(i, 768) {
    float x = a[row * 768 + i] + b[i];
    out[row * 768 + i] = 0.5f * x * (1 + tanhf(0.7978846f * (x + 0.044715f * x * x * x)));
  }
}

LOOP(adam, float, float, void, float) {
  EACH(i, n) {
    float g = a[i], m = 0.9f * b[i] + 0.1f * g, v = 0.999f * fabsf(b[n + i]) + 0.001f * g * g;
    out[i] -= 0.001f * m / (sqrtf(v) + 1e-3f);
  }
}

LOOP(embedding, float, int, void, float) { EACH(i, n) EACH(d, 384) out[i * 384 + d] = a[b[i] * 384 + d]; }

LOOP(rope, float, void, void, float) {
  EACH(token, n) EACH(pair, 64) {
    float angle = token * exp2f(-0.2f * pair), s = sinf(angle), k = cosf(angle);
    EACH(head, 4) {
      int i = 2 * ((token * 4 + head) * 64 + pair);
      out[i] = a[i] * k - a[i + 1] * s, out[i + 1] = a[i] * s + a[i + 1] * k;
    }
  }
}

LOOP(life, uint8_t, void, void, uint8_t) {
  EACH(y, n) {
    const uint8_t *up = a + (y + n - 1) % n * n, *row = a + y * n, *down = a + (y + 1) % n * n;
    EACH(x, n) {
      int l = x ? x - 1 : n - 1, r = x + 1 < n ? x + 1 : 0;
      int around = (up[l] & 1) + (up[x] & 1) + (up[r] & 1) + (row[l] & 1) + (row[r] & 1) + (down[l] & 1) + (down[x] & 1) + (down[r] & 1);
      out[y * n + x] = around == 3 || (around == 2 && (row[x] & 1));
    }
  }
}

static inline float pixel(const float *in, int x, int y, int n) { return x >= 0 && y >= 0 && x < n && y < n ? in[y * n + x] : 0; }

LOOP(sobel, float, void, void, float) {
  EACH(y, n) EACH(x, n) {
    float nw = pixel(a, x - 1, y - 1, n), ne = pixel(a, x + 1, y - 1, n), sw = pixel(a, x - 1, y + 1, n), se = pixel(a, x + 1, y + 1, n);
    float across = ne + 2 * pixel(a, x + 1, y, n) + se - nw - 2 * pixel(a, x - 1, y, n) - sw;
    float down = sw + 2 * pixel(a, x, y + 1, n) + se - nw - 2 * pixel(a, x, y - 1, n) - ne;
    out[y * n + x] = sqrtf(across * across + down * down);
  }
}

LOOP(column_means, double, void, void, float) {
  double sums[n];
  EACH(x, n) sums[x] = 0;
  EACH(y, n) EACH(x, n) sums[x] += a[y * n + x];
  EACH(x, n) out[x] = sums[x] / n;
}

LOOP(argmax, float, void, void, int) {
  EACH(row, 256) {
    int at = 0;
    float best = -INFINITY;
    EACH(i, n) if (a[row * n + i] > best) best = a[row * n + i], at = i;
    out[row] = at;
  }
}

LOOP(monte_carlo, unsigned, void, void, int) {
  EACH(i, n) {
    unsigned s = a[i] | 1, hits = 0;
    EACH(k, 64) {
      s ^= s << 13, s ^= s >> 17, s ^= s << 5;
      unsigned x = s & 0x7fff, y = s >> 17;
      hits += x * x + y * y < 1u << 30;
    }
    out[i] = hits;
  }
}

LOOP(relax, int, int, int, int) {
  EACH(i, n) for (int e = 4 * i; a[i] <= 500 && e < 4 * i + 4; e++) {
    int score = 1000 - a[i] - c[e];
    if (score > out[b[e]]) out[b[e]] = score;
  }
}

LOOP(crc32, uint8_t, unsigned, void, unsigned) {
  EACH(record, n) {
    unsigned crc = ~0u;
    EACH(i, 32) crc = b[(crc ^ a[record * 32 + i]) & 255] ^ crc >> 8;
    out[record] = ~crc;
  }
}

LOOP(spheres, float, void, void, float) {
  EACH(row, n) EACH(column, n) {
    float x = 2.f * column / n - 1, y = 2.f * row / n - 1, top = -2;
    for (const float *s = a; s < a + 64; s += 4) {
      float rest = 0.1f * s[3] * s[3] - (x - s[0]) * (x - s[0]) - (y - s[1]) * (y - s[1]);
      if (rest > 1e-3f && s[2] + sqrtf(rest) > top) top = s[2] + sqrtf(rest);
    }
    out[row * n + column] = top;
  }
}

LOOP(quantize, float, void, void, float) {
  for (const float *end = a + n; a < end; a += 32, out += 32) {
    float top = 0;
    EACH(i, 32) top = fabsf(a[i]) > top ? fabsf(a[i]) : top;
    EACH(i, 32) out[i] = (int8_t)roundf(a[i] / (top / 127));
  }
}

LOOP(conv2d, float, float, void, float) {
  EACH(k, 4) EACH(y, n - 2) EACH(x, n - 2) {
    float sum = 0;
    EACH(plane, 8) EACH(j, 3) EACH(i, 3) sum += a[(plane * n + y + j) * n + x + i] * b[(k * 8 + plane) * 9 + j * 3 + i];
    out[(k * n + y) * n + x] = sum > 0 ? sum : 0;
  }
}

LOOP(swiglu, uint16_t, uint16_t, void, float) { EACH(i, n) out[i] = widen(a[i]) / (1 + expf(-widen(a[i]))) * widen(b[i]); }

LOOP(batchnorm, float, float, float, float) {
  EACH(plane, n / 784) {
    float mean = b[plane % 32], scale = 1 / sqrtf(fabsf(c[plane % 32]) + 0.01f);
    EACH(i, 784) {
      float x = (a[plane * 784 + i] - mean) * scale;
      out[plane * 784 + i] = x > 0 ? x : 0;
    }
  }
}

LOOP(cross_entropy, float, int, void, float) {
  EACH(row, 256) {
    float sum = 0;
    EACH(i, n) sum += expf(a[row * n + i]);
    out[row] = logf(sum) - a[row * n + b[row]];
  }
}

LOOP(dot, float, float, void, float) {
  double sum = 0;
  EACH(i, n) sum += a[i] * b[i];
  *out += sum;
}

LOOP(attention, float, float, float, float) {
  EACH(i, n) {
    float total = 0, sums[16] = {0};
    EACH(j, i + 1) {
      float score = 0;
      EACH(d, 16) score += a[i * 16 + d] * b[j * 16 + d];
      float weight = expf(score / 4);
      total += weight;
      EACH(d, 16) sums[d] += weight * c[j * 16 + d];
    }
    EACH(d, 16) out[i * 16 + d] = sums[d] / total;
  }
}

LOOP(resize, float, void, void, float) {
  EACH(row, n) EACH(column, n) {
    float u = column * 0.7421875f, v = row * 0.7421875f;
    int x = u, y = v;
    const float *in = a + y * 300 + x;
    u -= x, v -= y;
    out[row * n + column] = (1 - v) * ((1 - u) * in[0] + u * in[1]) + v * ((1 - u) * in[300] + u * in[301]);
  }
}

LOOP(fir, float, float, void, float) {
  EACH(i, n) {
    float sum = 0;
    EACH(t, 32) sum += b[t] * a[i + t];
    out[i] = sum;
  }
}

LOOP(wave, double, double, void, float) {
  EACH(y, n - 2) EACH(x, n - 2) {
    int i = (y + 1) * n + x + 1;
    out[i] = 2 * a[i] - b[i] + 0.2 * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n] - 4 * a[i]);
  }
}

LOOP(particles, float, void, void, float) {
  EACH(i, n) EACH(d, 3) {
    float speed = a[6 * i + 3 + d] - (d == 2 ? 0.125f : 0), at = a[6 * i + d] + 0.25f * speed;
    out[6 * i + d] = at, out[6 * i + 3 + d] = fabsf(at) > 1 ? speed * -0.9f : speed;
  }
}

LOOP(digits, unsigned, void, void, unsigned) {
  EACH(block, n / 2048) {
    unsigned counts[16] = {0};
    EACH(i, 2048) counts[a[block * 2048 + i] & 15]++;
    memcpy(out + block * 16, counts, sizeof counts);
  }
}

LOOP(hamming, unsigned, unsigned, void, int) {
  EACH(i, n) {
    int best = 257;
    EACH(k, 32) {
      int distance = 0;
      EACH(w, 8) distance += __builtin_popcount(a[i * 8 + w] ^ b[k * 8 + w]);
      if (distance < best) best = distance, out[i] = k;
    }
  }
}

LOOP(primes, void, void, void, uint8_t) {
  EACH(i, n) {
    unsigned x = 2 * i + 3, d = 3;
    while (d * d <= x && x % d) d += 2;
    out[i] = d * d > x;
  }
}

LOOP(edit_distance, uint8_t, uint8_t, void, int) {
  EACH(word, n) {
    int row[17];
    EACH(j, 17) row[j] = j;
    EACH(i, 16) {
      int diagonal = row[0]++, letter = a[word * 16 + i] & 3;
      for (int j = 1; j <= 16; j++) {
        int gap = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1, swap = diagonal + (letter != (b[j - 1] & 3));
        diagonal = row[j], row[j] = gap < swap ? gap : swap;
      }
    }
    out[word] = row[16];
  }
}

LOOP(pagerank, int, int, float, float) {
  EACH(node, n) {
    float sum = 0;
    for (int e = a[node]; e < a[node + 1]; e++) sum += c[b[e]];
    out[node] = 0.15f / n + 0.85f * sum;
  }
}

// fminf and fmaxf are calls unless NaNs are ruled out.
static inline float lesser(float x, float y) { return x < y ? x : y; }
static inline float greater(float x, float y) { return x > y ? x : y; }

LOOP(layernorm_grad, float, float, float, float) {
  EACH(row, 768) {
    float sum = 0, dot = 0;
    EACH(i, n) {
      float g = b[row * n + i] * c[i];
      sum += g, dot += g * a[row * n + i];
    }
    sum /= n, dot /= n;
    EACH(i, n) out[row * n + i] = b[row * n + i] * c[i] - sum - a[row * n + i] * dot;
  }
}

LOOP(gemm_int8, int8_t, int8_t, float, float) {
  EACH(i, n) EACH(j, n) {
    int sum = 0;
    EACH(k, n) sum += a[i * n + k] * b[j * n + k];
    out[i * n + j] = sum * c[j];
  }
}

LOOP(linear_wmma, uint16_t, uint16_t, float, float) {
  EACH(i, n) EACH(j, n) {
    float sum = 0;
    EACH(k, n) sum += widen(a[i * n + k]) * widen(b[k * n + j]);
    out[i * n + j] = greater(sum + c[j], 0);
  }
}

LOOP(im2col, float, void, void, float) {
  EACH(plane, 16) EACH(j, 3) EACH(k, 3) EACH(y, n) EACH(x, n) {
    int v = y + j - 1, u = x + k - 1;
    *out++ = v >= 0 && v < n && u >= 0 && u < n ? a[(plane * n + v) * n + u] : 0;
  }
}

static inline float sigmoid(float x) { return 1 / (1 + expf(-x)); }

LOOP(lstm_cell, float, float, float, float) {
  EACH(row, n / 512) EACH(h, 512) {
    const float *gates = a + row * 2048 + h, *bias = b + h;
    int i = row * 512 + h;
    float state = sigmoid(gates[512] + bias[512]) * c[i] + sigmoid(gates[0] + bias[0]) * tanhf(gates[1024] + bias[1024]);
    out[i] = state, out[n + i] = sigmoid(gates[1536] + bias[1536]) * tanhf(state);
  }
}

LOOP(route, float, void, void, float) {
  EACH(token, n) {
    float best[4] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY}, total = 0;
    int at[4] = {0};
    EACH(e, 128) {
      float x = a[token * 128 + e];
      if (x <= best[3]) continue;
      int k = 3;
      for (; k > 0 && x > best[k - 1]; k--) best[k] = best[k - 1], at[k] = at[k - 1];
      best[k] = x, at[k] = e;
    }
    EACH(k, 4) total += best[k] = expf(best[k]);
    EACH(k, 4) out[token * 128 + at[k]] = best[k] / total;
  }
}

LOOP(nms, float, void, void, uint64_t) {
  EACH(i, n) for (int j = i + 1; j < n; j++) {
    const float *p = a + 4 * i, *q = a + 4 * j;
    float w = greater(lesser(p[0] + p[2], q[0] + q[2]) - greater(p[0], q[0]), 0);
    float h = greater(lesser(p[1] + p[3], q[1] + q[3]) - greater(p[1], q[1]), 0);
    if (w * h > 0.5f * (p[2] * p[3] + q[2] * q[3] - w * h)) out[i * (n / 64) + j / 64] |= 1ull << j % 64;
  }
}

LOOP(zoom_blur, float, void, void, float) {
  float centre = 0.5f * (n - 1);
  EACH(y, n) EACH(x, n) {
    float sum = 0;
    EACH(k, 6) {
      float scale = 1 - k / 64.f, u = centre + (x - centre) * scale, v = centre + (y - centre) * scale;
      int x0 = u, y0 = v, x1 = clamp(x0 + 1, 0, n - 1), y1 = clamp(y0 + 1, 0, n - 1);
      u -= x0, v -= y0;
      sum += (1 - v) * ((1 - u) * a[y0 * n + x0] + u * a[y0 * n + x1]) + v * ((1 - u) * a[y1 * n + x0] + u * a[y1 * n + x1]);
    }
    out[y * n + x] = sum / 6;
  }
}

LOOP(fft, float, void, void, float) {
  float cosines[256], sines[256];
  int reversed[512] = {0};
  EACH(k, 256) cosines[k] = cosf(-3.14159265f * k / 256), sines[k] = sinf(-3.14159265f * k / 256);
  EACH(i, 512) reversed[i] = reversed[i / 2] / 2 | (i & 1) << 8;
  for (int row = 0; row < n; row++, a += 1024, out += 1024) {
    EACH(i, 512) out[2 * reversed[i]] = a[2 * i], out[2 * reversed[i] + 1] = a[2 * i + 1];
    for (int span = 1, stride = 256; span < 512; span *= 2, stride /= 2)
      for (int base = 0; base < 512; base += 2 * span) EACH(k, span) {
        float *p = out + 2 * (base + k), *q = p + 2 * span, cosine = cosines[k * stride], sine = sines[k * stride];
        float re = q[0] * cosine - q[1] * sine, im = q[0] * sine + q[1] * cosine;
        q[0] = p[0] - re, q[1] = p[1] - im, p[0] += re, p[1] += im;
      }
  }
}

LOOP(dct, uint8_t, float, void, float) {
  EACH(down, n / 8) EACH(across, n / 8) {
    int corner = 8 * (down * n + across);
    float rows[8][8];
    EACH(y, 8) EACH(x, 8) {
      float sum = 0;
      EACH(k, 8) sum += (a[corner + y * n + k] - 128) * b[x * 8 + k];
      rows[y][x] = sum;
    }
    EACH(y, 8) EACH(x, 8) {
      float sum = 0;
      EACH(k, 8) sum += rows[k][x] * b[y * 8 + k];
      out[corner + y * n + x] = sum;
    }
  }
}

LOOP(nv12_to_rgba, uint8_t, uint8_t, void, uint8_t) {
  EACH(y, n) EACH(x, n) {
    const uint8_t *uv = b + y / 2 * n + x / 2 * 2;
    int l = 298 * (a[y * n + x] - 16) + 128, u = uv[0] - 128, v = uv[1] - 128;
    *out++ = clamp((l + 409 * v) >> 8, 0, 255);
    *out++ = clamp((l - 100 * u - 208 * v) >> 8, 0, 255);
    *out++ = clamp((l + 516 * u) >> 8, 0, 255);
    *out++ = 255;
  }
}

LOOP(bilateral, float, void, void, float) {
  EACH(y, n) EACH(x, n) {
    float centre = a[y * n + x], sum = 0, total = 0;
    for (int j = -2; j <= 2; j++)
      for (int i = -2; i <= 2; i++) {
        if (x + i < 0 || x + i >= n || y + j < 0 || y + j >= n) continue;
        float v = a[(y + j) * n + x + i], weight = expf(-0.125f * (i * i + j * j) - 2 * (v - centre) * (v - centre));
        sum += weight * v, total += weight;
      }
    out[y * n + x] = sum / total;
  }
}

LOOP(fdtd, float, float, void, float) {
  int size = n * n * n;
  const float *ex = a, *ey = a + size, *ez = a + 2 * size;
  EACH(z, n) EACH(y, n) EACH(x, n) {
    int i = (z * n + y) * n + x;
    int east = x + 1 < n ? i + 1 : i - x, north = y + 1 < n ? i + n : i - y * n, up = z + 1 < n ? i + n * n : i - z * n * n;
    out[i] = b[i] - 0.5f * (ez[north] - ez[i] - ey[up] + ey[i]);
    out[size + i] = b[size + i] - 0.5f * (ex[up] - ex[i] - ez[east] + ez[i]);
    out[2 * size + i] = b[2 * size + i] - 0.5f * (ey[east] - ey[i] - ex[north] + ex[i]);
  }
}

LOOP(lennard_jones, float, int, int, float) {
  EACH(i, n) {
    float x = 0, y = 0, z = 0;
    for (int k = b[i]; k < b[i + 1]; k++) {
      const float *me = a + 4 * i, *other = a + 4 * c[k];
      float dx = me[0] - other[0], dy = me[1] - other[1], dz = me[2] - other[2], r2 = dx * dx + dy * dy + dz * dz + 0.1f;
      if (r2 < 3) {
        float inverse = 1 / r2, sixth = 0.001f * inverse * inverse * inverse, s = 24 * inverse * sixth * (2 * sixth - 1);
        x += s * dx, y += s * dy, z += s * dz;
      }
    }
    out[3 * i] = x, out[3 * i + 1] = y, out[3 * i + 2] = z;
  }
}

LOOP(boltzmann, float, void, void, float) {
  static const int dx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, dy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
  static const float weight[9] = {4 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 36.f, 1 / 36.f, 1 / 36.f, 1 / 36.f};
  EACH(y, n) EACH(x, n) {
    float f[9], density = 0, u = 0, v = 0;
    EACH(k, 9) {
      f[k] = a[(k * n + ((y - dy[k]) & (n - 1))) * n + ((x - dx[k]) & (n - 1))];
      density += f[k], u += dx[k] * f[k], v += dy[k] * f[k];
    }
    u /= density, v /= density;
    EACH(k, 9) {
      float along = 3 * (dx[k] * u + dy[k] * v);
      float rest = weight[k] * density * (1 + along + 0.5f * along * along - 1.5f * (u * u + v * v));
      out[(k * n + y) * n + x] = f[k] + 1.2f * (rest - f[k]);
    }
  }
}

LOOP(kepler, double, double, void, float) {
  EACH(i, n) {
    double mean = 2 * M_PI * a[i], e = b[i], anomaly = e < 0.8 ? mean : M_PI;
    EACH(k, 50) {
      double step = (anomaly - e * sin(anomaly) - mean) / (1 - e * cos(anomaly));
      anomaly -= step;
      if (fabs(step) < 1e-10) break;
    }
    out[i] = anomaly;
  }
}

LOOP(triangles, int, void, void, uint64_t) {
  const int *edges = a + n + 1;
  EACH(u, n) for (int e = a[u], end = a[u + 1]; e < end; e++) {
    int v = edges[e], i = e + 1, j = a[v], last = a[v + 1];
    uint64_t found = 0;
    while (i < end && j < last) {
      int p = edges[i], q = edges[j];
      if (p == q) found++, out[p]++;
      i += p <= q, j += q <= p;
    }
    out[u] += found, out[v] += found;
  }
}

LOOP(aggregate, int, int, float, float) {
  EACH(node, n) {
    float sums[64] = {0}, scale = 1 / greater(a[node + 1] - a[node], 1);
    for (int e = a[node]; e < a[node + 1]; e++) EACH(d, 64) sums[d] += c[b[e] * 64 + d];
    EACH(d, 64) out[node * 64 + d] = sums[d] * scale;
  }
}

LOOP(compact, int, void, void, int) {
  for (int base = 0; base < n; base += 256) {
    int at = base;
    EACH(i, 256) if (a[base + i] > 0) out[at++] = a[base + i];
  }
}

LOOP(merge, int, int, void, int) {
  int i = 0, j = 0;
  EACH(k, 2 * n) out[k] = j >= n || (i < n && a[i] <= b[j]) ? a[i++] : b[j++];
}

LOOP(voxels, float, void, void, unsigned) {
  EACH(i, n) {
    int x = floorf((a[3 * i] + 0.9f) * 18), y = floorf((a[3 * i + 1] + 0.9f) * 18), z = floorf((a[3 * i + 2] + 0.9f) * 18);
    if (x >= 0 && x < 32 && y >= 0 && y < 32 && z >= 0 && z < 32) out[(z * 32 + y) * 32 + x]++;
  }
}

LOOP(find_text, char, char, void, unsigned) {
  EACH(i, n - 7) {
    int k = 0;
    while (k < 8 && a[i + k] == b[k]) k++;
    if (k == 8) out[i / 32] |= 1u << i % 32;
  }
}

static inline unsigned rotate_left(unsigned x, int by) { return x << by | x >> (32 - by); }

LOOP(sha1, unsigned, void, void, unsigned) {
  static const unsigned start[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
  EACH(i, n) {
    unsigned w[80], p = start[0], q = start[1], r = start[2], s = start[3], e = start[4];
    EACH(t, 16) w[t] = __builtin_bswap32(a[i * 16 + t]);
    for (int t = 16; t < 80; t++) w[t] = rotate_left(w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16], 1);
    EACH(t, 80) {
      unsigned f = t < 20 ? ((q & r) | (~q & s)) + 0x5a827999 : t < 40 ? (q ^ r ^ s) + 0x6ed9eba1 : t < 60 ? ((q & r) | (q & s) | (r & s)) + 0x8f1bbcdc : (q ^ r ^ s) + 0xca62c1d6;
      unsigned next = rotate_left(p, 5) + f + e + w[t];
      e = s, s = r, r = rotate_left(q, 30), q = p, p = next;
    }
    *out++ = start[0] + p, *out++ = start[1] + q, *out++ = start[2] + r, *out++ = start[3] + s, *out++ = start[4] + e;
  }
}

LOOP(bloom, unsigned, void, void, unsigned) {
  EACH(i, n) {
    unsigned h = a[i] * 0x85ebca6b, step = (h ^ h >> 13) * 0xc2b2ae35 | 1;
    for (int k = 0; k < 4; k++, h += step) out[h >> 15] |= 1u << (h >> 10 & 31);
  }
}

LOOP(binomial, float, float, float, float) {
  EACH(i, n) {
    float spot = 100 * a[i], strike = 100 * b[i], move = 0.2f * c[i] * sqrtf(1 / 127.f), prices[128], values[128];
    float up = expf(move), growth = expf(0.03f / 127), p = (growth - 1 / up) / (up - 1 / up), rise = p / growth, fall = (1 - p) / growth;
    EACH(t, 128) prices[t] = spot * expf(move * (2 * t - 127)), values[t] = greater(strike - prices[t], 0);
    for (int step = 126; step >= 0; step--) EACH(t, step + 1) {
      prices[t] *= up;
      values[t] = greater(rise * values[t + 1] + fall * values[t], strike - prices[t]);
    }
    out[i] = values[0];
  }
}

LOOP(asian, unsigned, void, void, float) {
  EACH(i, n) {
    unsigned s = a[i];
    float price = 100, sum = 0;
    EACH(k, 32) {
      s = s * 1664525 + 1013904223;
      float u = ((s >> 8) + 1) * 0x1p-24f;
      s = s * 1664525 + 1013904223;
      float normal = sqrtf(-2 * logf(u)) * cosf(6.2831853f * 0x1p-24f * (s >> 8));
      price *= expf(0.0003f + 0.035f * normal);
      sum += price;
    }
    out[i] = greater(sum / 32 - 100, 0);
  }
}
