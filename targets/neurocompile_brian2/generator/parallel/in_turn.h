// What gpu.h does, on the CPU and an item at a time, with the same order in every sum.

#define ON_DEVICE

namespace nc {

constexpr int THREADS = 256;

// Backwards, so that work which relies on the order of its items shows.
template <class Work>
void each(Index count, Work work) {
    while (count--) work(count);
}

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

}  // namespace nc
