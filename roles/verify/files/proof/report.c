/* Prints one line about the calling rank: who it is, what it computed, and which MPI libraries it has mapped. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* An MPI is known by what it defines, not by its name: a stub or a binding merely depends on one. */
static int defines_mpi(const char *path) {
  char real[PATH_MAX];
  Dl_info where;
  void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return 0;
  void *symbol = dlsym(library, "PMPI_Init");
  int found = symbol && dladdr(symbol, &where) && realpath(where.dli_fname, real) && !strcmp(real, path);
  dlclose(library);
  return found;
}

void report(int rank, int size, const char *results) {
  char member[256] = "?", row[PATH_MAX + 256], previous[sizeof row] = "", *text;
  size_t length;
  FILE *name = fopen(MEMBER_FILE, "r"), *maps = fopen("/proc/self/maps", "r"), *line = open_memstream(&text, &length);
  if (name && fscanf(name, "%255s", member) == 1) fclose(name);
  fprintf(line, "\nRANK\t%d\t%d\t%s\t%s", rank, size, member, results);
  while (fgets(row, sizeof row, maps)) {
    char *path = strchr(row, '/');
    if (!path || !strstr(row, " r-xp ")) continue;
    path[strcspn(path, "\n")] = 0;
    if (strcmp(path, previous) && defines_mpi(path)) fprintf(line, "\t%s", path);
    strcpy(previous, path);
  }
  fputc('\n', line);
  fclose(line);
  fclose(maps);
  /* One unbuffered write: ranks do not mix their lines, and the line is out even if MPI_Finalize hangs. */
  if (write(STDOUT_FILENO, text, length) < 0) abort();
  free(text);
}
