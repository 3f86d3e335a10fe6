// Each loop does its kernel's job in the natural way for a CPU.
#include "loop.h"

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
