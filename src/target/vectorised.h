#pragma once

// Plans run only on a CPU with AVX2, but the library must load on any.
#ifdef __x86_64__
#define WICK_VECTORISED [[gnu::target("avx2,fma,f16c")]]
#else
#define WICK_VECTORISED
#endif
