/* Prints one line about the calling rank: where it runs, what it computed, and which libraries it has mapped. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proof.h"

/* Whether the library at `path`, or one that it needs, defines `name`. If so, `real` gets that one's path. */
static int resolves(const char *path, const char *name, char *real) {
  Dl_info where;
  void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return 0;
  void *symbol = dlsym(library, name);
  int found = symbol && dladdr(symbol, &where) && realpath(where.dli_fname, real);
  dlclose(library);
  return found;
}

/* A library is known by what it defines, not by its name: a stub or a binding merely depends on an MPI. */
static int defines(const char *path, const char *name) {
  char real[PATH_MAX];
  return resolves(path, name, real) && !strcmp(real, path);
}

/* The proof names the machine. Started by hand, a rank gives its host name. */
static const char *machine(void) {
  static char host[256];
  const char *named = getenv("RANKZERO_MACHINE");
  return named ? named : gethostname(host, sizeof host - 1) ? "?" : host;
}

/* If the ranks then hang, a host that did not get this far is the one at fault. */
__attribute__((constructor)) static void announce(void) { dprintf(STDOUT_FILENO, "\nSTARTED %s\n", machine()); }

static void print_libraries(FILE *line) {
  char row[PATH_MAX + 256], previous[sizeof row] = "", real[PATH_MAX];
  FILE *maps = fopen("/proc/self/maps", "r");
  while (fgets(row, sizeof row, maps)) {
    char *path = strchr(row, '/');
    if (!path || !strstr(row, " r-xp ")) continue;
    path[strcspn(path, "\n")] = 0;
    if (!strcmp(path, previous)) continue;
    if (defines(path, "PMPI_Init")) fprintf(line, "\tmpi=%s", path);
    if (defines(path, "ucp_init_version")) fprintf(line, "\tucx=%s", path);
    if (strstr(path, "/libnccl.so")) fprintf(line, "\tnccl=%s", path);
    if (strstr(path, "/libcudnn")) fprintf(line, "\tcudnn=%s", path);
    if (strstr(path, "/libnccl-net") && resolves(path, "fi_getinfo", real)) fprintf(line, "\tlibfabric=%s", real);
    strcpy(previous, path);
  }
  fclose(maps);
}

void report(int rank, int size, const char *results) {
  char *text;
  size_t length;
  FILE *line = open_memstream(&text, &length);
  fprintf(line, "\nRANK\t%d\t%d\t%s\t%s traffic=%s", rank, size, machine(), results, traffic());
  print_libraries(line);
  fputc('\n', line);
  fclose(line);
  /* One unbuffered write: ranks do not mix their lines, and the line is out even if MPI_Finalize hangs. */
  if (write(STDOUT_FILENO, text, length) < 0) abort();
  free(text);
}
