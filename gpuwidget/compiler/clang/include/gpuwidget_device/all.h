// What every CUDA source has without an #include. It needs no C library, and serves the host's
// pass over a whole program as well as the device's.
#pragma once
#pragma clang system_header

// The names of types below, which a command may define, as with -DB=8.
#pragma push_macro("A")
#undef A
#pragma push_macro("B")
#undef B
#pragma push_macro("C")
#undef C
#pragma push_macro("E")
#undef E
#pragma push_macro("R")
#undef R
#pragma push_macro("T")
#undef T

#include "keywords.h"
#include "traits.h"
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

#pragma pop_macro("A")
#pragma pop_macro("B")
#pragma pop_macro("C")
#pragma pop_macro("E")
#pragma pop_macro("R")
#pragma pop_macro("T")
