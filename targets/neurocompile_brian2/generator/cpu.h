// Arrays that lie in the process's own memory, and the work of parallel/gpu.h an item at a time.

#include <cstdlib>
#include <cstring>
#include <new>

#define ON_DEVICE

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

// Backwards, so that work which relies on the order of its items shows.
template <class Work>
void each(Index count, Work work) {
    while (count--) work(count);
}

// It adds in the same order as the GPU.
template <class Part, class Store>
void sums(Index count, int lanes, Part part, Store store) {
    each(count, [&](Index item) {
        double parts[THREADS];
        for (int lane = 0; lane < lanes; lane++) parts[lane] = part(item, lane);
        for (int half = lanes / 2; half; half /= 2)
            for (int lane = 0; lane < half; lane++) parts[lane] += parts[lane + half];
        store(item, parts[0]);
    });
}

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
