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
