// The wiring of the model, as kernels that run once a step. tables.py lays out their arrays.

namespace nc {

// A stage's items, cut into a stretch for each thread. Every sum stays with one thread, and so
// the results do not depend on how many there are.
struct Team : Stage {
    const Index* cuts = array<Index>("cuts");
    const int size = length<Index>("cuts") - 1;

    template <class Work>
    void share(Work work) const {
        if (size == 1) return work(cuts[0], cuts[1]);
#pragma omp parallel for num_threads(size) schedule(static)
        for (int member = 0; member < size; member++) work(cuts[member], cuts[member + 1]);
    }
};

// Rows or columns of a sparse matrix, each as stretches of consecutive entries.
struct Lines : Stage {
    struct Line {
        Index place, first_weight, first_stretch;
    };
    struct Stretch {
        std::int32_t place, length;
    };
    const std::string part;
    const Line* lines = array<Line>(part + ".lines");
    const Index count = length<Line>(part + ".lines") - 1;  // the last only marks the end
    const Stretch* stretches = array<Stretch>(part + ".stretches");
    const double* weights = array<double>(part + ".weights");

    template <class Visit>
    void along(Index line, Visit visit) const {
        const double* weight = weights + lines[line].first_weight;
        for (Index i = lines[line].first_stretch; i < lines[line + 1].first_stretch; i++) {
            visit(weight, stretches[i]);
            weight += stretches[i].length;
        }
    }
};

// A sparse matrix, in three parts whose loops run at vector speed.
struct Linear : Placed {
    // Rows of which each reads the signals after those of the row before, as filters do.
    struct Band {
        Index first_row, rows, terms;
    };
    const Team team{{name}};
    const Lines rows{{name}, "rows"}, spikes{{name}, "spikes"};
    const Band* first = array<Band>("bands");
    const Band* last = first + length<Band>("bands");
    const Index* band_reads = array<Index>("band_reads");
    const double* band_weights = array<double>("band_weights");
    double* results = new double[count];

    void run() {
        team.share([this](Index from, Index to) { run_rows(from, to); });
        run_bands();
        for (Index column = 0; column < spikes.count; column++)
            if (const double fired = signals[spikes.lines[column].place])
                spikes.along(column, [&](const double* weights, Lines::Stretch stretch) {
                    add_scaled(results + stretch.place, fired, weights, stretch.length);
                });
        std::memcpy(signals + places[0], results, count * sizeof(double));
    }

    void run_rows(Index from, Index to) {
        for (Index row = from; row < to; row++) {
            double sum = 0;
            rows.along(row, [&](const double* weights, Lines::Stretch stretch) {
                sum += dot(weights, signals + stretch.place, stretch.length);
            });
            results[rows.lines[row].place] = sum;
        }
    }

    void run_bands() {
        const Index* read = band_reads;
        const double* weights = band_weights;
        for (const Band* band = first; band < last; band++) {
            double* into = results + band->first_row;
            std::fill_n(into, band->rows, 0.0);
            for (Index term = 0; term < band->terms; term++, weights += band->rows) {
                const double* values = signals + *read++;
#pragma omp simd
                for (Index i = 0; i < band->rows; i++) into[i] += weights[i] * values[i];
            }
        }
    }
};

// A fused group, around the step that Brian2 wrote for it. It is made of blocks of neurons with
// dense encoders and decoders, and finishes each while that is in the fastest cache.
struct Neurons : Stage {
    static constexpr Index MANY_OUTPUTS = 12;
    struct Block {
        Index start, size, tiles, reads, writes, reads_at, writes_at, encoders_at, decoders_at;
        Index current, spikes, voltage, adaptation;
    };
    const Team team{{name}};
    const Block* blocks = array<Block>("blocks");
    const Index *reads = array<Index>("reads"), *writes = array<Index>("writes");
    const real *encoders = array<real>("encoders"), *decoders = array<real>("decoders");
    const real *voltage = array<real>("v"), *adaptation = array<real>("adaptation");
    const real* spikes = array<real>("spikes");
    real* drive = array<real>("drive");
    // Scratch. Each thread uses the part that begins at its first block.
    real* values = new real[length<Index>("reads")];
    std::int32_t* fired = new std::int32_t[length<real>("spikes")];

    template <void step(int, int)>
    void run() {
        team.share([this](Index from, Index to) {
            for (const Block* block = blocks + from; block < blocks + to; block++) {
                encode(*block, values + blocks[from].reads_at);
                step(block->start, block->start + block->tiles * TILE);
                if (block->writes < MANY_OUTPUTS)
                    decode_by_output(*block);
                else
                    decode_by_spike(*block, fired + blocks[from].start);
                expose(*block);
            }
        });
    }

    // drive = encoders . signals + injected current
    void encode(const Block& block, real* value) {
        for (Index d = 0; d < block.reads; d++) value[d] = signals[reads[block.reads_at + d]];
        const Reals* encoder = (const Reals*)(encoders + block.encoders_at);
        real* into = drive + block.start;
        if (block.reads == 1)
            project(encoder, value, 1, block.tiles, (Reals*)into);
        else
            project(encoder, value, block.reads, block.tiles, (Reals*)into);
        if (block.current != ABSENT)
            for (Index i = 0; i < block.size; i++) into[i] += signals[block.current + i];
    }

    // Encoders lie tile by tile, then by dimension. It is inlined, so that the common case of one
    // dimension loses its inner loop.
    [[gnu::always_inline]] static void project(
        const Reals* encoder, const real* value, Index dimensions, Index tiles, Reals* into) {
        for (Index tile = 0; tile < tiles; tile++) {
            Reals sums[VECTORS_PER_TILE] = {};
            for (Index d = 0; d < dimensions; d++)
                for (Reals& sum : sums) sum += *encoder++ * value[d];
            for (const Reals& sum : sums) *into++ = sum;
        }
    }

    // For a few outputs, a product over all neurons costs less than finding those that fired.
    // These decoders lie output by output.
    void decode_by_output(const Block& block) {
        const Reals* decoder = (const Reals*)(decoders + block.decoders_at);
        for (Index output = 0; output < block.writes; output++) {
            const Reals* counts = (const Reals*)(spikes + block.start);
            Reals sums[VECTORS_PER_TILE] = {};
            for (Index tile = 0; tile < block.tiles; tile++)
                for (Reals& sum : sums) sum += *decoder++ * *counts++;
            for (Index i = 1; i < VECTORS_PER_TILE; i++) sums[0] += sums[i];
            signals[writes[block.writes_at + output]] = total<real>(sums[0]);
        }
    }

    // These decoders lie by tile of outputs, then by neuron.
    void decode_by_spike(const Block& block, std::int32_t* fired) {
        const Reals* decoder = (const Reals*)(decoders + block.decoders_at);
        const real* counts = spikes + block.start;
        Index events = 0;
#pragma GCC unroll 8
        for (Index neuron = 0; neuron < block.size; neuron++) {
            fired[events] = neuron;
            events += counts[neuron] != 0;
        }
        for (Index output = 0; output < block.writes; output += TILE) {
            Reals sums[VECTORS_PER_TILE] = {};
            for (Index event = 0; event < events; event++) {
                const Reals* row = decoder + fired[event] * VECTORS_PER_TILE;
                for (Reals& sum : sums) sum += *row++ * counts[fired[event]];
            }
            real decoded[TILE];
            std::memcpy(decoded, sums, sizeof decoded);
            for (Index i = 0; i < std::min(TILE, block.writes - output); i++)
                signals[writes[block.writes_at + output + i]] = decoded[i];
            decoder += block.size * VECTORS_PER_TILE;
        }
    }

    // Copies to the signals what the circuit uses of the neurons' own variables.
    void expose(const Block& block) {
        if (block.spikes != ABSENT)
            std::copy_n(spikes + block.start, block.size, signals + block.spikes);
        if (block.voltage != ABSENT)
            std::copy_n(voltage + block.start, block.size, signals + block.voltage);
        if (block.adaptation != ABSENT)
            std::copy_n(adaptation + block.start, block.size, signals + block.adaptation);
    }
};

}  // namespace nc
