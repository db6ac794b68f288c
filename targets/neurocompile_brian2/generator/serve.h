// The device's side of the pipes: it answers requests until its standard input closes.
// process.py is the other side. A header before this one says where arrays lie, with `allocate`
// and `copy`.

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

namespace nc {

struct Array {
    void* data = nullptr;
    std::size_t bytes = 0;

    // What it held is lost.
    template <class Item>
    Item* with_room(Index count) {
        if (count * sizeof(Item) > bytes) {
            release(data);
            data = allocate(bytes = 2 * count * sizeof(Item));
        }
        return static_cast<Item*>(data);
    }
};

inline double* numbers(Index count) {
    return static_cast<double*>(allocate(count * sizeof(double)));
}

// Brian2's variables, and the tables of the kernels, which come into being when first written.
std::map<std::string, Array> arrays;

// What every kernel starts from. It finds its arrays by name, before its first step.
struct Stage {
    const char* name;
    double* signals = static_cast<double*>(arrays["signals.x"].data);

    template <class Item>
    Item* array(const std::string& field) const {
        return static_cast<Item*>(arrays[name + ("." + field)].data);
    }

    template <class Item>
    Index length(const std::string& field) const {
        return arrays[name + ("." + field)].bytes / sizeof(Item);
    }

    template <class Item>
    Item fetch(const std::string& field, Index place = 0) const {
        Item item;
        copy(&item, array<Item>(field) + place, sizeof item);
        return item;
    }
};

// A stage that fills or reads the signals at given places.
struct Placed : Stage {
    const Index* places = array<Index>("places");
    const Index count = length<Index>("places");
};

// With a name, it writes or reads that array. Without one, it advances the model.
struct Request {
    std::int64_t steps, bytes_sent, bytes_wanted;
    char name[64];
};

// The replies take standard output for themselves: what a library prints would get among them.
std::FILE* const replies = [] {
    std::FILE* own = fdopen(dup(STDOUT_FILENO), "w");
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    return own;
}();

char staging[1 << 18];

void receive(void* data, std::size_t bytes) {
    for (std::size_t done = 0, piece; done < bytes; done += piece) {
        piece = std::min(bytes - done, sizeof staging);
        if (std::fread(staging, 1, piece, stdin) != piece) std::_Exit(0);
        copy(static_cast<char*>(data) + done, staging, piece);
    }
}

// The length comes first. It says that the work is done, even where there is nothing else to say.
void reply(const void* data, std::size_t bytes) {
    const std::int64_t length = bytes;
    std::fwrite(&length, sizeof length, 1, replies);
    for (std::size_t done = 0, piece; done < bytes; done += piece) {
        piece = std::min(bytes - done, sizeof staging);
        copy(staging, static_cast<const char*>(data) + done, piece);
        std::fwrite(staging, 1, piece, replies);
    }
    std::fflush(replies);
}

// Waking a process takes longer than a step, so in a closed loop it pays to stay up a little.
// When that proves vain, as it does if both sides share a core, it is left off for a while.
void linger() {
    static int rests = 0;
    if (rests > 0 && rests--) return;
    pollfd requests{0, POLLIN};
    const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(400);
    while (std::chrono::steady_clock::now() < until)
        if (poll(&requests, 1, 0)) return;
    rests = 100;
}

// The next request that has no name. Those before it are answered on the way. Each side reads all
// before it writes anything, so that neither can block the other.
Request next_request() {
    for (Request request;;) {
        linger();
        if (!std::fread(&request, sizeof request, 1, stdin)) std::_Exit(0);
        if (!request.name[0]) return request;
        Array& array = arrays[request.name];
        if (!array.data) array = {allocate(request.bytes_sent), std::size_t(request.bytes_sent)};
        receive(array.data, request.bytes_sent);
        reply(array.data, request.bytes_wanted);
    }
}

// A function of the host has failed, so the steps that were asked for end where they are.
struct Abandoned {};

void ask_host(const double* asked, Index asked_count, double* answers, Index answer_count) {
    reply(asked, asked_count * sizeof(double));
    if (!next_request().steps) throw Abandoned();
    receive(answers, answer_count * sizeof(double));
}

// Network::run would ask the operating system for the time at every step.
void step(Network& network, Clock& clock) {
    for (const auto& [its_clock, run] : network.objects)
        if (run && its_clock == &clock) run();
    clock.tick();
}

// The rows of this request that are next to be read and to be filled.
double *next_input, *next_output;

[[noreturn]] void serve_rows(Network& network, Clock& clock) {
    for (Array inputs, outputs;;) {
        const Request request = next_request();
        Index recorded = request.steps * Stage{"record"}.length<Index>("places");
        next_input = inputs.with_room<double>(request.bytes_sent / sizeof(double));
        next_output = outputs.with_room<double>(recorded);
        receive(next_input, request.bytes_sent);
        try {
            for (Index done = 0; done < request.steps; done++) step(network, clock);
        } catch (Abandoned) {
            recorded = 0;
        }
        finish();
        reply(outputs.data, recorded * sizeof(double));
    }
}

}  // namespace nc
