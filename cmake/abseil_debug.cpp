// Without NDEBUG, abseil's header calls this function, which an abseil built with NDEBUG leaves out as empty.
#include <absl/synchronization/mutex.h>

#ifndef NDEBUG
void absl::Mutex::Dtor() {}
#endif
