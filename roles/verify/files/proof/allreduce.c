/* Every rank adds its rank + 1 to a large vector. The first round makes the connections; the others are measured. */
#include <mpi.h>
#include <stdio.h>

#include "proof.h"

enum { COUNT = 1 << 20, ROUNDS = 2 };

static long values[COUNT];

/* -1 unless every element has the same sum. */
static long sum_once(int rank, double *seconds) {
  for (int i = 0; i < COUNT; i++) values[i] = rank + 1;
  MPI_Barrier(MPI_COMM_WORLD);
  *seconds -= MPI_Wtime();
  MPI_Allreduce(MPI_IN_PLACE, values, COUNT, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  *seconds += MPI_Wtime();
  for (int i = 0; i < COUNT; i++)
    if (values[i] != values[0]) return -1;
  return values[0];
}

int main(int argc, char **argv) {
  int rank, size, threads;
  double unmeasured = 0, seconds = 0;
  char results[128];
  /* As Horovod asks: an MPI may choose another transport at this level. */
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &threads);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  long sum = sum_once(rank, &unmeasured);
  traffic_begin();
  for (int round = 0; round < ROUNDS; round++)
    if (sum_once(rank, &seconds) != sum) sum = -1;
  traffic_end();
  MPI_Barrier(MPI_COMM_WORLD); /* a rank that ends closes sockets that the others have yet to count */
  snprintf(results, sizeof results, "sum=%ld device=cpu bytes=%zu seconds=%g", sum, ROUNDS * sizeof values, seconds);
  report(rank, size, results);
  return MPI_Finalize();
}
