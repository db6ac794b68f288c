// What the serial and the parallel kernels agree on with tables.py. `real` is the float type of
// the neurons; signals are always double.

#include <cstdint>

namespace nc {

using Index = std::int64_t;
constexpr Index ABSENT = -1;

// Blocks are padded to whole tiles of neurons, so that their loops have no remainder.
constexpr Index TILE = 16;

// Where weights that learn lie in the signals, row by row, with what they read and give.
struct Matrix {
    Index rows, columns, x, y, weights;
};

// Where a rule's ports lie. `post` is its second port, whatever its name.
struct Ports {
    Index gate, memory, pre, post, threshold;
};

}  // namespace nc
