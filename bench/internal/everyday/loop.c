#include "loop.h"

static struct {
  const char *name;
  loop f;
} loops[256];
static int count;

void add_loop(const char *name, loop f) { loops[count].name = name, loops[count++].f = f; }

loop find_loop(const char *name) {
  EACH(i, count) if (strcmp(loops[i].name, name) == 0) return loops[i].f;
  return NULL;
}
