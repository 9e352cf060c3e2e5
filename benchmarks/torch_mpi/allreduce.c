/* allreduce BYTES:CALLS...  Prints, as JSON, the seconds that one in-place float32 MPI_Allreduce takes at each size.
 * The method is that of ranks.py. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCHES = 7 };

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double batch(float* data, int count, int calls) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int call = 0; call < calls; ++call) {
    MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  }
  return (MPI_Wtime() - start) / calls;
}

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int argument = 1; argument < argc; ++argument) {
    int bytes, calls;
    void* data;
    double seconds[BATCHES];
    if (sscanf(argv[argument], "%d:%d", &bytes, &calls) != 2 || posix_memalign(&data, 64, bytes) != 0) {
      MPI_Abort(MPI_COMM_WORLD, 2);
    }
    memset(data, 0, bytes);
    batch(data, bytes / sizeof(float), calls);
    for (int index = 0; index < BATCHES; ++index) {
      seconds[index] = batch(data, bytes / sizeof(float), calls);
    }
    qsort(seconds, BATCHES, sizeof *seconds, ascending);
    if (rank == 0) {
      printf("%s\"%d\": %.9g%s", argument == 1 ? "{" : ", ", bytes, seconds[BATCHES / 2],
             argument + 1 == argc ? "}\n" : "");
    }
    free(data);
  }
  return MPI_Finalize();
}
