#pragma once

#include <mpi.h>

#include <chrono>
#include <stdexcept>
#include <string>

namespace torch_mpi {

using Clock = std::chrono::steady_clock;

inline void check(int code) {
  if (code != MPI_SUCCESS) {
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    throw std::runtime_error(std::string("MPI reported: ") + text);
  }
}

}  // namespace torch_mpi
