/* Prints one line about the calling rank: where it runs, what it computed, and which libraries it has mapped. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proof.h"

/* A library is known by what it defines, not by its name: a stub or a binding merely depends on an MPI. */
static int defines(const char *path, const char *name) {
  char real[PATH_MAX];
  Dl_info where;
  void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return 0;
  void *symbol = dlsym(library, name);
  int found = symbol && dladdr(symbol, &where) && realpath(where.dli_fname, real) && !strcmp(real, path);
  dlclose(library);
  return found;
}

/* The same text as host/hardware.py forms. */
static void print_machine(FILE *line) {
  char host[256] = "", boot[64] = "";
  struct stat network = {0};
  FILE *file = fopen("/proc/sys/kernel/random/boot_id", "r");
  if (!file || fscanf(file, "%63s", boot) != 1 || gethostname(host, sizeof host - 1)) abort();
  fclose(file);
  stat("/proc/self/ns/net", &network);
  fprintf(line, "%s/%s/%llu", host, boot, (unsigned long long)network.st_ino);
}

static void print_libraries(FILE *line) {
  char row[PATH_MAX + 256], previous[sizeof row] = "";
  FILE *maps = fopen("/proc/self/maps", "r");
  while (fgets(row, sizeof row, maps)) {
    char *path = strchr(row, '/');
    if (!path || !strstr(row, " r-xp ")) continue;
    path[strcspn(path, "\n")] = 0;
    if (!strcmp(path, previous)) continue;
    if (defines(path, "PMPI_Init")) fprintf(line, "\tmpi=%s", path);
    if (defines(path, "ucp_init_version")) fprintf(line, "\tucx=%s", path);
    strcpy(previous, path);
  }
  fclose(maps);
}

void report(int rank, int size, const char *results) {
  char *text;
  size_t length;
  FILE *line = open_memstream(&text, &length);
  fprintf(line, "\nRANK\t%d\t%d\t", rank, size);
  print_machine(line);
  fprintf(line, "\t%s traffic=%s", results, traffic());
  print_libraries(line);
  fputc('\n', line);
  fclose(line);
  /* One unbuffered write: ranks do not mix their lines, and the line is out even if MPI_Finalize hangs. */
  if (write(STDOUT_FILENO, text, length) < 0) abort();
  free(text);
}
