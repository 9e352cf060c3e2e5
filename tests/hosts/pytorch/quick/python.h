#include <torch/csrc/python_headers.h>
#include "torch.h"
#include <torch/csrc/jit/python/pybind_utils.h>
#include <torch/csrc/utils/pybind.h>
