// Weights that learn, as parallel work: each weight changes by itself.

namespace nc {

struct Weighted : Stage {
    const Matrix matrix = fetch<Matrix>("matrix");
    const Index rows = matrix.rows, columns = matrix.columns;
    const int lanes = lanes_for(columns);
    double* weights = signals + matrix.weights;

    // One lane's part of a product of two rows.
    ON_DEVICE double part(const double* left, const double* right, int lane) const {
        double sum = 0;
        for (Index i = lane; i < columns; i += lanes) sum += left[i] * right[i];
        return sum;
    }
};

// y = W x
struct Plastic : Weighted {
    void run() {
        sums(
            rows, lanes,
            WORK(Index row, int lane) {
                return part(weights + row * columns, signals + matrix.x, lane);
            },
            WORK(Index row, double sum) { signals[matrix.y + row] = sum; });
    }
};

struct Lesson : Weighted {
    const Ports ports = fetch<Ports>("ports");
    const double* constants = array<double>("constants");
    const double *gate = signals + ports.gate, *pre = signals + ports.pre;
    const double* post = signals + ports.post;
    double* memory = signals + ports.memory;

    ON_DEVICE double step(Index weight) const {
        return *gate * constants[0] * post[weight / columns];
    }
};

struct PES : Lesson {
    void run() {
        each(rows * columns, WORK(Index i) { weights[i] -= step(i) * pre[i % columns]; });
    }
};

struct BCM : Lesson {
    void run() {
        each(rows * columns, WORK(Index i) {
            const double excess = post[i / columns] - signals[ports.threshold + i / columns];
            weights[i] += step(i) * excess * pre[i % columns];
        });
    }
};

struct Oja : Lesson {
    void run() {
        each(rows * columns, WORK(Index i) {
            const double kept = 1 - step(i) * constants[1] * post[i / columns];
            weights[i] = kept * weights[i] + step(i) * pre[i % columns];
        });
    }
};

struct Voja : Lesson {
    void run() {
        each(rows * columns, WORK(Index i) {
            weights[i] = (1 - step(i)) * weights[i] + step(i) * pre[i % columns];
        });
    }
};

// The memory holds P, and then P pre.
struct RLS : Lesson {
    double *gain = memory + columns * columns, *share = numbers(1);

    void run() {
        sums(
            columns, lanes,
            WORK(Index i, int lane) { return part(pre, memory + i * columns, lane); },
            WORK(Index i, double sum) { gain[i] = sum; });
        sums(
            1, lanes, WORK(Index, int lane) { return part(pre, gain, lane); },
            WORK(Index, double sum) { *share = *gate / (1 + *gate * sum); });
        each((columns + rows) * columns, WORK(Index i) {
            const Index row = i / columns;
            if (row < columns)
                memory[i] -= *share * gain[row] * gain[i % columns];
            else
                weights[i - columns * columns] -= *share * post[row - columns] * gain[i % columns];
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
            double sum = take_in[degree] * (is_past ? pre[entry] : signals[matrix.y + entry]);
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
