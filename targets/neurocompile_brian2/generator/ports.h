// The kernels by which values enter and leave the signals, on any device.

namespace nc {

struct Inputs : Placed {
    const double* row = nullptr;

    void run() {
        row = next_input, next_input += count;
        each(count, WORK(Index i) { signals[places[i]] = row[i]; });
    }
};

struct Record : Placed {
    double* row = nullptr;

    void run() {
        row = next_output, next_output += count;
        each(count, WORK(Index i) { row[i] = signals[places[i]]; });
    }
};

// Hands signals to Python, and waits for what its functions make of them.
struct Calls : Placed {
    const Index* reads = array<Index>("reads");
    const Index read_count = length<Index>("reads");
    double *asked = numbers(read_count), *answers = numbers(count);

    void run() {
        each(read_count, WORK(Index i) { asked[i] = signals[reads[i]]; });
        ask_host(asked, read_count, answers, count);
        each(count, WORK(Index i) { signals[places[i]] = answers[i]; });
    }
};

}  // namespace nc
