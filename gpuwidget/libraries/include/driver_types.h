/* The types and constants of CUDA's runtime API, for programs that Clang builds. Each struct has
   the size and the offsets of CUDA 13's, so what Clang builds can share a process with cuda-python. */
#pragma once
#include <limits.h>
#include <stddef.h>
#include <vector_types.h>

#include "gpuwidget/statuses.h"
#include "gpuwidget/device_facts.h"
#include "gpuwidget/memory_types.h"
#include "gpuwidget/texture_types.h"
#include "gpuwidget/work_types.h"
#include "gpuwidget/graph_types.h"
