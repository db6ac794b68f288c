// Weights that learn, a row at a time.

namespace nc {

// row[i] = change(row[i], values[i]), which is given single numbers or vectors of them.
// A store across two cache lines is slow, so the loop starts where the row is aligned. The ends,
// which overlap it, are worked out before it and stored after it.
template <class Change>
inline void rewrite(double* row, const double* values, Index length, Change change) {
    if (length < DOUBLES) {
        for (Index i = 0; i < length; i++) row[i] = change(row[i], values[i]);
        return;
    }
    const auto changed = [&](Index i) {
        return change(*(Doubles*)(row + i), *(const Doubles*)(values + i));
    };
    const Index last = length - DOUBLES;
    const Doubles head = changed(0), tail = changed(last);
    for (Index i = -std::uintptr_t(row) % VECTOR_BYTES / sizeof(double); i < last; i += DOUBLES)
        *(Doubles*)(row + i) = changed(i);
    *(Doubles*)row = head, *(Doubles*)(row + last) = tail;
}

struct Plastic : Weighted {
    void run() {
        for (Index row = 0; row < rows; row++)
            y[row] = long_dot(weights + row * columns, x, columns);
    }
};

template <class Rule>
struct Local : Lesson {
    void run() {
        for (Index row = 0; row < rows; row++) {
            const Rule rule{row_at(row)};
            double* own = weights + row * columns;
            if (const double factor = rule.factor())
                rewrite(own, pre, columns, [&](auto w, auto activity) {
                    return w + factor * rule.term(w, activity);
                });
        }
    }
};

// The memory holds P, and then P pre.
struct RLS : Lesson {
    double* gain = memory + columns * columns;

    void run() {
        for (Index i = 0; i < columns; i++) gain[i] = long_dot(pre, memory + i * columns, columns);
        const double share = *gate / (1 + *gate * long_dot(pre, gain, columns));
        // Last row first, while it is still in the fastest cache.
        for (Index i = columns; i--;) take_gain(memory + i * columns, share * gain[i]);
        for (Index i = 0; i < rows; i++) take_gain(weights + i * columns, share * post[i]);
    }

    void take_gain(double* row, double factor) const {
        rewrite(row, gain, columns, [=](auto entry, auto own) { return entry - factor * own; });
    }
};

// The memory holds a Legendre window of each prediction, and then one of the activities.
struct LegendrePredictor : Lesson {
    // Neurons whose windows stay in the fastest cache while all weights from them change.
    static constexpr Index STRETCH = 128, ROWS_AT_ONCE = 5;
    const Index order = constants[1], square = order * order;
    const double *advance = constants + 2, *take_in = advance + square;
    const double* projections = take_in + order;
    double* past = memory + rows * order;
    double *fresh = new double[order * STRETCH], *changes = new double[rows * order];

    void run() {
        for (Index row = 0; row < rows; row++) {
            double* own = memory + row * order;
            for (Index i = 0; i < order; i++)
                fresh[i] = dot(own, advance + i * order, order) + take_in[i] * y[row];
            std::copy_n(fresh, order, own);
        }
        const double step = *gate * constants[0];
        const Index taught = step ? rows / order : 0;
        for (Index i = 0; i < taught * square; i++) {
            const Index dimension = i / square, entry = i % square;
            const double* projection = projections + entry * square;
            const double predicted = long_dot(memory + dimension * square, projection, square);
            changes[i] = -step * (predicted - post[dimension] * (entry % (order + 1) == 0));
        }
        for (Index first = 0; first < columns; first += STRETCH) {
            const Index width = std::min(STRETCH, columns - first);
            std::fill_n(fresh, order * STRETCH, 0.0);
            for (Index i = 0; i < order; i++)
                add_scaled(fresh + i * STRETCH, take_in[i], pre + first, width);
            add_product({fresh, STRETCH}, advance, {past + first, columns}, width);
            for (Index i = 0; i < order; i++)
                std::copy_n(fresh + i * STRETCH, width, past + i * columns + first);
            for (Index dimension = 0; dimension < taught; dimension++) {
                const Rows own{weights + dimension * order * columns + first, columns};
                add_product(own, changes + dimension * square, {fresh, STRETCH}, width);
            }
        }
    }

    struct Rows {
        double* first;
        Index pitch;

        double* operator[](Index row) const { return first + row * pitch; }
    };

    // total += factors @ terms, for square factors.
    void add_product(Rows total, const double* factors, Rows terms, Index width) const {
        Index i = 0;
        for (; i + ROWS_AT_ONCE <= order; i += ROWS_AT_ONCE)
            add_rows<ROWS_AT_ONCE>({total[i], total.pitch}, factors + i * order, terms, width);
        for (; i < order; i++) add_rows<1>({total[i]}, factors + i * order, terms, width);
    }

    // The sums stay in registers. Here a fused multiply-add doubles the speed.
    template <int count>
    [[gnu::optimize("fp-contract=fast")]] void add_rows(
        Rows total, const double* factors, Rows terms, Index width) const {
        Index n = 0;
        for (; n + 2 * DOUBLES <= width; n += 2 * DOUBLES) {
            Doubles sums[count][2] = {};
            for (Index j = 0; j < order; j++) {
                const Doubles* values = (const Doubles*)(terms.first + j * terms.pitch + n);
#pragma GCC unroll 10
                for (int k = 0; k < 2 * count; k++)
                    sums[k / 2][k % 2] += factors[k / 2 * order + j] * values[k % 2];
            }
#pragma GCC unroll 10
            for (int k = 0; k < 2 * count; k++)
                ((Doubles*)(total.first + k / 2 * total.pitch + n))[k % 2] += sums[k / 2][k % 2];
        }
        for (Index i = 0; n < width && i < count; i++)
            for (Index j = 0; j < order; j++)
                add_scaled(total[i] + n, factors[i * order + j], terms[j] + n, width - n);
    }
};

}  // namespace nc
