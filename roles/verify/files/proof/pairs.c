/* Latency and bandwidth between every two ranks. In each round a rank has one partner, so N ranks take N rounds. */
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "proof.h"

enum { LARGE = 4 << 20, SMALL_TRIPS = 40, LARGE_TRIPS = 4 };

static char message[LARGE];

/* MPI's own waiting would spin, and hold up any other rank that shares the core. */
static void await(MPI_Request *request, int resting) {
  for (int done = 0; MPI_Test(request, &done, MPI_STATUS_IGNORE), !done;) resting ? usleep(1000) : sched_yield();
}

/* Seconds one way, in the quickest trip: the others include connecting, and whatever else the hosts were doing. */
static double one_way(int rank, int partner, int bytes, int trips) {
  double least = 0;
  for (int trip = 0; trip < trips; trip++) {
    double began = MPI_Wtime();
    for (int leg = 0; leg < 2; leg++) {
      MPI_Request request;
      if (leg == (rank > partner))
        MPI_Isend(message, bytes, MPI_CHAR, partner, 0, MPI_COMM_WORLD, &request);
      else
        MPI_Irecv(message, bytes, MPI_CHAR, partner, 0, MPI_COMM_WORLD, &request);
      await(&request, 0);
    }
    double seconds = (MPI_Wtime() - began) / 2;
    if (trip == 0 || seconds < least) least = seconds;
  }
  return least;
}

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int round = 0; round < size; round++) {
    MPI_Request everyone;
    int partner = (round + size - rank) % size;
    if (partner != rank) {
      double latency = one_way(rank, partner, 1, SMALL_TRIPS), large = one_way(rank, partner, LARGE, LARGE_TRIPS);
      if (rank < partner) dprintf(STDOUT_FILENO, "\nPAIR %d %d %g %g\n", rank, partner, latency, LARGE / large);
    }
    MPI_Ibarrier(MPI_COMM_WORLD, &everyone);
    await(&everyone, 1);
  }
  report(rank, size, "");
  return MPI_Finalize();
}
