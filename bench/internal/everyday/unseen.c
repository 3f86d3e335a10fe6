// Each loop does its kernel's job in the natural way for a CPU.
#include "loop.h"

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
