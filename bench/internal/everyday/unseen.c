// Each loop does its kernel's job in the natural way for a CPU.
#include "loop.h"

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
