// The device's side of the pipes: it answers requests until its standard input closes.
// process.py is the other side.

#include <poll.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

// Every array starts on a cache line, Brian2's own included.
void* operator new[](std::size_t bytes) {
    if (void* data = std::aligned_alloc(64, (bytes / 64 + 1) * 64)) return data;
    throw std::bad_alloc();
}
void operator delete[](void* data) noexcept { std::free(data); }

namespace nc {

struct Array {
    void* data = nullptr;
    std::size_t bytes = 0;
};

// Brian2's variables, and the tables of the kernels, which come into being when first written.
std::map<std::string, Array> arrays;

// The rows of this request that are next to be read and to be filled.
const double* next_input;
double* next_output;

// With a name, it writes or reads that array. Without one, it advances the model.
struct Request {
    std::int64_t steps, bytes_sent, bytes_wanted;
    char name[64];
};

void receive(void* data, std::size_t bytes) {
    if (std::fread(data, 1, bytes, stdin) != bytes) std::_Exit(0);
}

// The length comes first. It says that the work is done, even where there is nothing else to say.
void reply(const void* data, std::int64_t bytes) {
    std::fwrite(&bytes, sizeof bytes, 1, stdout);
    std::fwrite(data, 1, bytes, stdout);
    std::fflush(stdout);
}

// Waking a process takes longer than a step, so in a closed loop it pays to stay up a little.
// When that proves vain, as it does if both sides share a core, it is left off for a while.
void linger() {
    static int rests = 0;
    if (rests > 0 && rests--) return;
    pollfd requests{0, POLLIN};
    const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(60);
    while (std::chrono::steady_clock::now() < until)
        if (poll(&requests, 1, 0)) return;
    rests = 16;
}

// Network::run would ask the operating system for the time at every step.
void step(Network& network, Clock& clock) {
    for (const auto& [its_clock, run] : network.objects)
        if (run && its_clock == &clock) run();
    clock.tick();
}

// The next request that has no name. Those before it are answered on the way. Each side reads all
// before it writes anything, so that neither can block the other.
Request next_request() {
    for (Request request;;) {
        linger();
        receive(&request, sizeof request);
        if (!request.name[0]) return request;
        Array& array = arrays[request.name];
        if (!array.data) array = {new char[request.bytes_sent], std::size_t(request.bytes_sent)};
        receive(array.data, request.bytes_sent);
        reply(array.data, request.bytes_wanted);
    }
}

// A function of the host has failed, so the steps that were asked for end where they are.
struct Abandoned {};

[[noreturn]] void serve_rows(Network& network, Clock& clock) {
#ifdef __SSE2__
    // A filter left alone would decay into subnormal numbers, which are very slow: flush them.
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#endif
    std::vector<double> inputs, outputs;
    for (;;) {
        const Request request = next_request();
        inputs.resize(request.bytes_sent / sizeof(double));
        outputs.resize(request.steps * arrays["record.places"].bytes / sizeof(std::int64_t));
        receive(inputs.data(), request.bytes_sent);
        next_input = inputs.data();
        next_output = outputs.data();
        try {
            for (std::int64_t done = 0; done < request.steps; done++) step(network, clock);
        } catch (Abandoned) {
            outputs.clear();
        }
        reply(outputs.data(), outputs.size() * sizeof(double));
    }
}

}  // namespace nc
