#pragma GCC optimize("no-tree-vectorize", "no-math-errno")
#ifdef __x86_64__
#pragma GCC target("popcnt")
#endif

#include <math.h>
#include <stdint.h>
#include <string.h>

typedef void (*loop)(void *, void *, void *, void *, int);

void add_loop(const char *name, loop f);
loop find_loop(const char *name);

// LOOP begins the scalar loop that does a kernel's job, given the types of its three inputs and its output.
#define LOOP(name, A, B, C, OUT)                                                                    \
  static void name(const A *a, const B *b, const C *c, OUT *out, int n);                            \
  static void call_##name(void *a, void *b, void *c, void *out, int n) { name(a, b, c, out, n); }   \
  __attribute__((constructor)) static void add_##name(void) { add_loop(#name, call_##name); }       \
  static void name(const A *a, const B *b, const C *c, OUT *out, int n)

#define EACH(i, count) for (int i = 0; i < (count); i++)

static inline int clamp(int x, int lo, int hi) { return x < lo ? lo : x > hi ? hi : x; }

// widen converts a normal half.
static inline float widen(uint16_t h) {
  uint32_t bits = (uint32_t)(h & 0x8000) << 16 | (((h & 0x7fffu) << 13) + (112u << 23));
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}
