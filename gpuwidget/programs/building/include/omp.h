/* Clang's wheel has no OpenMP library, so every team has one thread, as the standard allows. */
#pragma once
#include <sys/time.h>

static inline int omp_get_thread_num(void) { return 0; }
static inline int omp_get_num_threads(void) { return 1; }
static inline int omp_get_max_threads(void) { return 1; }
static inline int omp_get_num_procs(void) { return 1; }
static inline int omp_in_parallel(void) { return 0; }
static inline void omp_set_num_threads(int __count) {}
static inline void omp_set_dynamic(int __is_allowed) {}
static inline double omp_get_wtime(void) {
  struct timeval __now;
  gettimeofday(&__now, 0);
  return __now.tv_sec + __now.tv_usec * 1e-6;
}
