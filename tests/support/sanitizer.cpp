// What the sanitizers would report of wick's dependencies.
// NOLINTBEGIN(bugprone-reserved-identifier,misc-use-internal-linkage): they look for these names

/// OpenMP loses memory when the number of threads changes.
extern "C" const char* __lsan_default_suppressions() { return "leak:libomp.so\n"; }

// NOLINTEND(bugprone-reserved-identifier,misc-use-internal-linkage)
