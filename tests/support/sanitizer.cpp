// What the sanitizers would report of wick's dependencies.
// NOLINTBEGIN(bugprone-reserved-identifier,misc-use-internal-linkage): they look for these names

/// abseil's headers poison the free slots of a table, and its prebuilt library refills them without lifting the poison.
extern "C" const char* __asan_default_options() { return "allow_user_poisoning=0"; }

/// OpenMP loses memory when the number of threads changes.
extern "C" const char* __lsan_default_suppressions() { return "leak:libomp.so\n"; }

// NOLINTEND(bugprone-reserved-identifier,misc-use-internal-linkage)
