// What every CUDA source has without an #include. It needs no C library, and serves the host's
// pass over a whole program as well as the device's.
#pragma once
#pragma clang system_header

#include "keywords.h"
#include "vectors.h"
#include "indices.h"
#include "c_library.h"
#include "integers.h"
#include "floats.h"
#include "maths.h"
#include "memory.h"
#include "atomics.h"
#include "warps.h"
#include "textures.h"
// A program includes this itself, once it has the runtime's types.
#ifndef __GW_HAS_HOST_CODE
#include "launches.h"
#endif
