// What the kernels of weights that learn start from, on any device. The weights lie in the signals
// row by row, as does all that teaches them.

namespace nc {

struct Weighted : Stage {
    struct Matrix {
        Index rows, columns, x, y, weights;
    };
    const Matrix matrix = fetch<Matrix>("matrix");
    const Index rows = matrix.rows, columns = matrix.columns;
    double *weights = signals + matrix.weights, *x = signals + matrix.x, *y = signals + matrix.y;
};

// What a local rule knows of a row. unit.py derives the formulas of rules.py from it.
struct Row {
    const double *constants, *signals;
    const Index* ports;
    Index index;
    double learn;

    // Port 0 is that of the columns.
    ON_DEVICE double port(int number) const { return signals[ports[number] + index]; }
};

// One rule's change to a matrix. `post` is the rule's second port, whatever its name.
struct Lesson : Weighted {
    const double* constants = array<double>("constants");
    const Index* ports = array<Index>("ports");
    const double* pre = signals + fetch<Index>("ports", 0);
    const double* post = signals + fetch<Index>("ports", 1);
    const double* gate = signals + fetch<Index>("gate");
    double* memory = signals + fetch<Index>("memory");

    ON_DEVICE Row row_at(Index row) const { return {constants, signals, ports, row, *gate}; }
};

}  // namespace nc
