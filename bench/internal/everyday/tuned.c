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
