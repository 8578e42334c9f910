// Marks a function to be compiled once per vector extension; the loader picks the best.
#pragma once

#if defined(__x86_64__) && !defined(PGPVAC_PORTABLE)
#define PGPVAC_VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define PGPVAC_VECTORISED
#endif
