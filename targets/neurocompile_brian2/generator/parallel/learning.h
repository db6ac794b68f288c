// Weights that learn, as parallel work: each weight changes by itself.

namespace nc {

// product = matrix @ vector
inline void multiply(
    double* product, const double* matrix, const double* vector, Index rows, Index columns) {
    const int lanes = lanes_for(columns);
    const auto part = [=] ON_DEVICE(Index row, int lane) {
        double sum = 0;
        for (Index i = lane; i < columns; i += lanes) sum += matrix[row * columns + i] * vector[i];
        return sum;
    };
    sums(rows, lanes, part, [=] ON_DEVICE(Index row, double sum) { product[row] = sum; });
}

struct Plastic : Weighted {
    void run() { multiply(y, weights, x, rows, columns); }
};

template <class Rule>
struct Local : Lesson {
    void run() {
        each(rows * columns, WORK(Index i) {
            const Rule rule{row_at(i / columns)};
            weights[i] += rule.factor() * rule.term(weights[i], pre[i % columns]);
        });
    }
};

// The memory holds P, and then P pre.
struct RLS : Lesson {
    double *gain = memory + columns * columns, *norm = numbers(1);

    void run() {
        multiply(gain, memory, pre, columns, columns);
        multiply(norm, gain, pre, 1, columns);
        each((columns + rows) * columns, WORK(Index i) {
            const Index row = i / columns;
            const double share = *gate / (1 + *gate * *norm);
            if (row < columns)
                memory[i] -= share * gain[row] * gain[i % columns];
            else
                weights[i - columns * columns] -= share * post[row - columns] * gain[i % columns];
        });
    }
};

// The memory holds a Legendre window of each prediction, and then one of the activities.
struct LegendrePredictor : Lesson {
    const Index order = fetch<double>("constants", 1), square = order * order;
    const double *advance = constants + 2, *take_in = advance + square;
    const double* projections = take_in + order;
    const Index predictions = rows * order, windows = predictions + order * columns;
    const double* past = memory + predictions;
    double *next = numbers(windows), *steps = numbers(predictions);

    void run() {
        each(windows, WORK(Index i) {
            const bool is_past = i >= predictions;
            const Index degree = is_past ? (i - predictions) / columns : i % order;
            const Index entry = is_past ? (i - predictions) % columns : i / order;
            double sum = take_in[degree] * (is_past ? pre[entry] : y[entry]);
            for (Index j = 0; j < order; j++) {
                const double old = is_past ? past[j * columns + entry] : memory[entry * order + j];
                sum += advance[degree * order + j] * old;
            }
            next[i] = sum;
        });
        each(windows, WORK(Index i) {
            memory[i] = next[i];
            if (i >= predictions) return;
            const Index dimension = i / square, degree = i / order % order;
            double error = -post[dimension] * (i % order == degree);
            for (Index k = 0; k < square; k++)
                error += next[dimension * square + k] * projections[i % square * square + k];
            steps[i] = *gate * constants[0] * error;
        });
        each(rows * columns, WORK(Index i) {
            for (Index j = 0; j < order; j++)
                weights[i] -= steps[i / columns * order + j] * past[j * columns + i % columns];
        });
    }
};

}  // namespace nc
