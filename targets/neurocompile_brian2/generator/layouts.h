// What the serial and the parallel kernels agree on with tables.py. `real` is the float type of
// the neurons; signals are always double.

#include <cstdint>

// Begins the work that `each` and `sums` hand out. It takes a copy of its kernel, which therefore
// holds only numbers and pointers to arrays.
#define WORK [*this] ON_DEVICE

namespace nc {

using Index = std::int64_t;
constexpr Index ABSENT = -1;

// Blocks are padded to whole tiles of neurons, so that their loops have no remainder.
constexpr Index TILE = 16;

// In a block of a GPU, and so the most lanes that a sum has.
constexpr int THREADS = 256;

}  // namespace nc
