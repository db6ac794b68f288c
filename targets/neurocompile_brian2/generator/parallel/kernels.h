// The wiring of the model as parallel work. parallel_tables.py lays out the arrays that drive it.

namespace nc {

// A power of two that leaves each lane a few terms of a sum.
inline int lanes_for(Index terms) {
    int lanes = 1;
    while (lanes < THREADS && 8 * lanes <= terms) lanes *= 2;
    return lanes;
}

// If no row reads another's result, as with low-pass filters, it works in place.
struct Linear : Placed {
    const Index* starts = array<Index>("starts");
    const std::int32_t* columns = array<std::int32_t>("columns");
    const double* weights = array<double>("weights");
    const int lanes = lanes_for(fetch<Index>("terms"));
    const bool in_place = fetch<Index>("in_place");
    double* own = signals + fetch<Index>("places");
    double* results = in_place ? own : numbers(count);

    void run() {
        const auto part = WORK(Index row, int lane) {
            double sum = 0;
            for (Index i = starts[row] + lane; i < starts[row + 1]; i += lanes)
                sum += weights[i] * signals[columns[i]];
            return sum;
        };
        sums(count, lanes, part, WORK(Index row, double sum) { results[row] = sum; });
        if (!in_place) each(count, WORK(Index row) { own[row] = results[row]; });
    }
};

// A fused group, around the step that Brian2 wrote for it.
struct Neurons : Stage {
    // A port gives the signal of the tile's first neuron.
    struct Tile {
        Index size, encoders_at, reads_at, reads, current, spikes, voltage, adaptation;
    };
    struct Output {
        Index place, decoders_at, start, size;
    };
    const Tile* tiles = array<Tile>("tiles");
    const Output* outputs = array<Output>("outputs");
    const Index neurons = TILE * length<Tile>("tiles"), output_count = length<Output>("outputs");
    const Index* reads = array<Index>("reads");
    const int lanes = lanes_for(fetch<Index>("terms"));
    const bool has_ports = fetch<Index>("has_ports");
    const real *encoders = array<real>("encoders"), *decoders = array<real>("decoders");
    const real *voltage = array<real>("v"), *adaptation = array<real>("adaptation");
    const real* spikes = array<real>("spikes");
    real* drive = array<real>("drive");

    template <void step()>
    void run() {
        encode();
        step();
        decode();
        if (has_ports) expose();
    }

    // drive = encoders . signals + injected current. Neighbours read neighbouring encoders.
    void encode() {
        each(neurons, WORK(Index neuron) {
            const Tile& tile = tiles[neuron / TILE];
            const Index i = neuron % TILE;
            real sum = 0;
            for (Index d = 0; d < tile.reads; d++) {
                const real value = signals[reads[tile.reads_at + d]];
                sum += encoders[tile.encoders_at + d * TILE + i] * value;
            }
            if (tile.current != ABSENT && i < tile.size) sum += signals[tile.current + i];
            drive[neuron] = sum;
        });
    }

    // signals = decoders . spikes. Decoders lie output by output, and only a spike loads one.
    void decode() {
        const auto part = WORK(Index index, int lane) {
            const Output output = outputs[index];
            real sum = 0;
            for (Index i = lane; i < output.size; i += lanes)
                if (const real fired = spikes[output.start + i])
                    sum += fired * decoders[output.decoders_at + i];
            return double(sum);
        };
        const auto store = WORK(Index index, double sum) { signals[outputs[index].place] = sum; };
        sums(output_count, lanes, part, store);
    }

    // Copies to the signals what the circuit uses of the neurons' own variables.
    void expose() {
        each(neurons, WORK(Index neuron) {
            const Tile& tile = tiles[neuron / TILE];
            const Index i = neuron % TILE;
            if (i >= tile.size) return;
            if (tile.spikes != ABSENT) signals[tile.spikes + i] = spikes[neuron];
            if (tile.voltage != ABSENT) signals[tile.voltage + i] = voltage[neuron];
            if (tile.adaptation != ABSENT) signals[tile.adaptation + i] = adaptation[neuron];
        });
    }
};

}  // namespace nc
