// Arrays that lie in the process's own memory.

#include <cstdlib>
#include <cstring>
#include <new>

// Every array starts on a cache line, Brian2's own included.
void* operator new[](std::size_t bytes) {
    if (void* data = std::aligned_alloc(64, (bytes / 64 + 1) * 64)) return data;
    throw std::bad_alloc();
}
void operator delete[](void* data) noexcept { std::free(data); }

namespace nc {

inline void* allocate(std::size_t bytes) { return new char[bytes]; }
inline void release(void* data) { delete[] static_cast<char*>(data); }
inline void copy(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }
inline void finish() {}

// For the neuron loops, in place of Brian2's, which works in double precision.
inline real clip(real value, real low, real high) {
    const real raised = value < low ? low : value;
    return raised > high ? high : raised;
}

#ifdef __SSE2__
// A filter left alone would decay into subnormal numbers, which are very slow: flush them.
const bool flushes = (__builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040), true);
#endif

}  // namespace nc
