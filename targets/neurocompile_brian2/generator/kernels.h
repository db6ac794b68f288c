// The wiring of the model, as kernels that run once a step. tables.py lays out their arrays.

namespace nc {

constexpr Index MANY_OUTPUTS = 12;

// The widest vectors that this processor has.
#if defined(__AVX512F__)
constexpr int VECTOR_BYTES = 64;
#elif defined(__AVX__)
constexpr int VECTOR_BYTES = 32;
#else
constexpr int VECTOR_BYTES = 16;
#endif
// Clang honours a lowered alignment only in a typedef.
typedef real Reals __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef double Doubles __attribute__((vector_size(VECTOR_BYTES), aligned(8), may_alias));
constexpr Index REALS = sizeof(Reals) / sizeof(real), DOUBLES = sizeof(Doubles) / sizeof(double);
constexpr Index VECTORS_PER_TILE = TILE / REALS;

// Halving keeps the chain of additions short.
template <class Number, class Vector>
inline Number total(const Vector& vector) {
    constexpr Index lanes = sizeof(Vector) / sizeof(Number);
    if constexpr (lanes == 2) {
        return vector[0] + vector[1];
    } else {
        typedef Number Half __attribute__((vector_size(sizeof(Vector) / 2)));
        Half halves[2];
        std::memcpy(halves, &vector, sizeof halves);
        return total<Number>(halves[0] + halves[1]);
    }
}

inline double dot(const double* left, const double* right, Index length) {
    if (length == 1) return *left * *right;
    Doubles sums = {};
    Index i = 0;
    for (; i + DOUBLES <= length; i += DOUBLES)
        sums += *(const Doubles*)(left + i) * *(const Doubles*)(right + i);
    double sum = total<double>(sums);
    for (; i < length; i++) sum += left[i] * right[i];
    return sum;
}

// Four running sums, so that no addition waits for the one before.
inline double long_dot(const double* left, const double* right, Index length) {
    Doubles sums[4] = {};
    Index i = 0;
    while (i + 4 * DOUBLES <= length)
        for (Doubles& sum : sums) {
            sum += *(const Doubles*)(left + i) * *(const Doubles*)(right + i);
            i += DOUBLES;
        }
    const Doubles all = sums[0] + sums[1] + (sums[2] + sums[3]);
    return total<double>(all) + dot(left + i, right + i, length - i);
}

inline void add_scaled(double* into, double factor, const double* values, Index length) {
#pragma omp simd
    for (Index i = 0; i < length; i++) into[i] += factor * values[i];
}

struct Inputs : Placed {
    void run() {
        for (Index i = 0; i < count; i++) signals[places[i]] = *next_input++;
    }
};

struct Record : Placed {
    void run() {
        for (Index i = 0; i < count; i++) *next_output++ = signals[places[i]];
    }
};

// Hands signals to Python, and waits for what its functions make of them.
struct Calls : Placed {
    const Index* reads = array<Index>("reads");
    std::vector<double> asked = std::vector<double>(length<Index>("reads"));
    std::vector<double> answers = std::vector<double>(count);

    void run() {
        for (std::size_t i = 0; i < asked.size(); i++) asked[i] = signals[reads[i]];
        ask_host(asked.data(), asked.size(), answers.data(), count);
        for (Index i = 0; i < count; i++) signals[places[i]] = answers[i];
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
    const Lines rows{{name}, "rows"}, spikes{{name}, "spikes"};
    const Band* first = array<Band>("bands");
    const Band* last = first + length<Band>("bands");
    const Index* band_reads = array<Index>("band_reads");
    const double* band_weights = array<double>("band_weights");
    double* results = new double[count];

    void run() {
        for (Index row = 0; row < rows.count; row++) {
            double sum = 0;
            rows.along(row, [&](const double* weights, Lines::Stretch stretch) {
                sum += dot(weights, signals + stretch.place, stretch.length);
            });
            results[rows.lines[row].place] = sum;
        }
        run_bands();
        for (Index column = 0; column < spikes.count; column++)
            if (const double fired = signals[spikes.lines[column].place])
                spikes.along(column, [&](const double* weights, Lines::Stretch stretch) {
                    add_scaled(results + stretch.place, fired, weights, stretch.length);
                });
        std::memcpy(signals + places[0], results, count * sizeof(double));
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

// A fused group, as blocks of neurons with dense encoders and decoders.
struct Blocks : Stage {
    struct Block {
        Index start, size, tiles, reads, writes, current, spikes, voltage, adaptation;
    };
    const Block* first = array<Block>("blocks");
    const Block* last = first + length<Block>("blocks");
};

// drive = encoders . signals + injected current. Encoders lie tile by tile, then by dimension.
struct Encode : Blocks {
    const Index* reads = array<Index>("reads");
    const Reals* encoders = array<Reals>("encoders");
    real* drive = array<real>("drive");
    real* value = new real[length<Index>("reads")];

    void run() {
        const Index* read = reads;
        const Reals* encoder = encoders;
        for (const Block* block = first; block < last; block++) {
            for (Index d = 0; d < block->reads; d++) value[d] = signals[*read++];
            real* into = drive + block->start;
            if (block->reads == 1)
                encoder = project(encoder, value, 1, block->tiles, (Reals*)into);
            else
                encoder = project(encoder, value, block->reads, block->tiles, (Reals*)into);
            if (block->current != ABSENT)
                for (Index i = 0; i < block->size; i++) into[i] += signals[block->current + i];
        }
    }

    // Inlined, so that the common case of one dimension loses its inner loop.
    [[gnu::always_inline]] static const Reals* project(
        const Reals* encoder, const real* value, Index dimensions, Index tiles, Reals* into) {
        for (Index tile = 0; tile < tiles; tile++) {
            Reals sums[VECTORS_PER_TILE] = {};
            for (Index d = 0; d < dimensions; d++)
                for (Reals& sum : sums) sum += *encoder++ * value[d];
            for (const Reals& sum : sums) *into++ = sum;
        }
        return encoder;
    }
};

// signals = decoders . spikes
struct Decode : Blocks {
    const Index* writes = array<Index>("writes");
    const Reals* decoders = array<Reals>("decoders");
    const real* spikes = array<real>("spikes");
    const real* voltage = array<real>("v");
    const real* adaptation = array<real>("adaptation");
    std::int32_t* fired = new std::int32_t[last[-1].start + last[-1].size];

    void run() {
        const Index* write = writes;
        const Reals* decoder = decoders;
        for (const Block* block = first; block < last; write += block++->writes) {
            if (block->writes < MANY_OUTPUTS)
                decoder = by_output(*block, decoder, write);
            else
                decoder = by_spike(*block, decoder, write);
            if (block->spikes != ABSENT)
                std::copy_n(spikes + block->start, block->size, signals + block->spikes);
            if (block->voltage != ABSENT)
                std::copy_n(voltage + block->start, block->size, signals + block->voltage);
            if (block->adaptation != ABSENT)
                std::copy_n(adaptation + block->start, block->size, signals + block->adaptation);
        }
    }

    // For a few outputs, a product over all neurons costs less than finding those that fired.
    // These decoders lie output by output.
    const Reals* by_output(const Block& block, const Reals* decoder, const Index* write) {
        for (Index output = 0; output < block.writes; output++) {
            const Reals* counts = (const Reals*)(spikes + block.start);
            Reals sums[VECTORS_PER_TILE] = {};
            for (Index tile = 0; tile < block.tiles; tile++)
                for (Reals& sum : sums) sum += *decoder++ * *counts++;
            for (Index i = 1; i < VECTORS_PER_TILE; i++) sums[0] += sums[i];
            signals[write[output]] = total<real>(sums[0]);
        }
        return decoder;
    }

    // These decoders lie by tile of outputs, then by neuron.
    const Reals* by_spike(const Block& block, const Reals* decoder, const Index* write) {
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
                signals[write[output + i]] = decoded[i];
            decoder += block.size * VECTORS_PER_TILE;
        }
        return decoder;
    }
};

}  // namespace nc
