/* Every rank adds its rank + 1 to a vector that is too large to travel as a single eager message. */
#include <mpi.h>
#include <stdio.h>

enum { COUNT = 1 << 16 };

void report(int rank, int size, const char *results);

int main(int argc, char **argv) {
  static long values[COUNT];
  int rank, size;
  char results[64];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int i = 0; i < COUNT; i++) values[i] = rank + 1;
  MPI_Allreduce(MPI_IN_PLACE, values, COUNT, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  long sum = values[0];
  for (int i = 0; i < COUNT; i++)
    if (values[i] != values[0]) sum = -1;
  snprintf(results, sizeof results, "sum=%ld", sum);
  report(rank, size, results);
  return MPI_Finalize();
}
