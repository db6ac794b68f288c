// Weights that learn. They lie in the signals row by row, as does all that teaches them.

namespace nc {

inline void relax(double* into, double kept, double factor, const double* values, Index length) {
#pragma omp simd
    for (Index i = 0; i < length; i++) into[i] = kept * into[i] + factor * values[i];
}

// y = W x
struct Plastic : Stage {
    const Matrix matrix = *array<Matrix>("matrix");

    void run() {
        const auto [rows, columns, x, y, weights] = matrix;
        for (Index row = 0; row < rows; row++)
            signals[y + row] = long_dot(signals + weights + row * columns, signals + x, columns);
    }
};

// One rule's change to a matrix.
struct Lesson : Stage {
    const Matrix matrix = *array<Matrix>("matrix");
    const Ports ports = *array<Ports>("ports");
    const double* constants = array<double>("constants");
    const Index rows = matrix.rows, columns = matrix.columns;
    const double &gate = signals[ports.gate], *pre = signals + ports.pre;
    const double* post = signals + ports.post;
    double* memory = signals + ports.memory;

    double* weights(Index row) { return signals + matrix.weights + row * columns; }

    template <class Change>
    void by_row(Change change) {
        for (Index row = 0; row < rows; row++)
            if (const double step = gate * constants[0] * post[row]) change(row, step);
    }
};

struct PES : Lesson {
    void run() {
        by_row([&](Index row, double step) { add_scaled(weights(row), -step, pre, columns); });
    }
};

struct BCM : Lesson {
    void run() {
        by_row([&](Index row, double step) {
            const double excess = post[row] - signals[ports.threshold + row];
            add_scaled(weights(row), step * excess, pre, columns);
        });
    }
};

struct Oja : Lesson {
    void run() {
        by_row([&](Index row, double step) {
            relax(weights(row), 1 - step * constants[1] * post[row], step, pre, columns);
        });
    }
};

struct Voja : Lesson {
    void run() {
        by_row([&](Index row, double step) { relax(weights(row), 1 - step, step, pre, columns); });
    }
};

// The memory holds P, and then P pre.
struct RLS : Lesson {
    double* gain = memory + columns * columns;

    void run() {
        for (Index i = 0; i < columns; i++) gain[i] = long_dot(pre, memory + i * columns, columns);
        const double share = gate / (1 + gate * long_dot(pre, gain, columns));
        for (Index i = 0; i < columns; i++)
            add_scaled(memory + i * columns, -share * gain[i], gain, columns);
        for (Index row = 0; row < rows; row++)
            add_scaled(weights(row), -share * post[row], gain, columns);
    }
};

// The memory holds a Legendre window of each prediction, one of the activities, and room to work.
struct LegendrePredictor : Lesson {
    const Index order = constants[1], square = order * order;
    const double *advance = constants + 2, *take_in = advance + square;
    const double* projections = take_in + order;
    double *past = memory + rows * order, *scratch = past + order * columns;

    void run() {
        for (Index row = 0; row < rows; row++) {
            double* own = memory + row * order;
            for (Index i = 0; i < order; i++)
                scratch[i] = dot(own, advance + i * order, order)
                             + take_in[i] * signals[matrix.y + row];
            std::copy_n(scratch, order, own);
        }
        std::fill_n(scratch, order * columns, 0.0);
        for (Index i = 0; i < order; i++) {
            add_scaled(scratch + i * columns, take_in[i], pre, columns);
            add_past(scratch + i * columns, advance + i * order);
        }
        std::copy_n(scratch, order * columns, past);
        for (Index row = 0; row < rows; row++) {
            const Index dimension = row / order, degree = row % order;
            for (Index j = 0; j < order; j++) {
                const double* projection = projections + (degree * order + j) * square;
                const double predicted = dot(memory + dimension * square, projection, square);
                steps[j] = -gate * constants[0] * (predicted - post[dimension] * (j == degree));
            }
            add_past(weights(row), steps.data());
        }
    }

    std::vector<double> steps = std::vector<double>(order);

    // into += factors @ past, with each stretch of `into` held in a register meanwhile.
    void add_past(double* into, const double* factors) {
        Index i = 0;
        for (; i + 2 * DOUBLES <= columns; i += 2 * DOUBLES) {
            Doubles* sums = (Doubles*)(into + i);
            Doubles low = sums[0], high = sums[1];
            for (Index j = 0; j < order; j++) {
                const Doubles* values = (const Doubles*)(past + j * columns + i);
                low += factors[j] * values[0], high += factors[j] * values[1];
            }
            sums[0] = low, sums[1] = high;
        }
        for (Index j = 0; j < order; j++)
            add_scaled(into + i, factors[j], past + j * columns + i, columns - i);
    }
};

}  // namespace nc
