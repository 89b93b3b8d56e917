// Preloaded, this makes the process's LibTorch seem to be release 2.12.1.
#include <cstdint>

extern "C" uint64_t aoti_torch_abi_version() { return 0x020c01ULL << 40; }  // NOLINT(misc-use-internal-linkage)
