// Where the running thread is. These are static, and their addresses are never taken, so that the
// compiler can keep them in registers and vectorise a row of threads.
#pragma once
#include "vectors.h"

static thread_local uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace ls_host {

// Most kernels give each thread one pixel. The thread's own pixel needs no bounds check while it is
// inside the launch's area, in any image of that size.
static thread_local bool is_inside;
static thread_local int own_x, own_y;

} // namespace ls_host
