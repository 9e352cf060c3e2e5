// Everything that includes PyTorch's headers is compiled as one unit: they take far longer than our own code.
#include "backend/backend.cpp"
#include "backend/buffers.cpp"
#include "backend/device.cpp"
#include "backend/library.cpp"
#include "backend/moving.cpp"
#include "backend/reducing.cpp"
#include "backend/reduction.cpp"
#include "backend/work.cpp"
