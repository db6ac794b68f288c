// A sequence memory's messages and replies are lists of numbers, each after its length.

namespace nc {

using Number = std::int32_t;

struct List {
    const Number* items;
    Number size;

    const Number* begin() const { return items; }
    const Number* end() const { return items + size; }
};

std::vector<Number> message, answer;
const Number* unread;

List next_list() {
    const List list{unread + 1, *unread};
    unread = list.end();
    return list;
}

// Brian2 lists a group's spikes in an array whose last entry is their number.
struct Spikes : Stage {
    const Number* space = array<Number>("_spikespace");
    const Index last = length<Number>("_spikespace") - 1;

    List list() const {
        List spikes{space};
        copy(&spikes.size, space + last, sizeof(Number));
        return spikes;
    }
};

struct Report : Stage {
    const Spikes group{{name}};

    void run() {
        const List spikes = group.list();
        answer.push_back(spikes.size);
        answer.resize(answer.size() + spikes.size);
        Number* const end = answer.data() + answer.size();
        copy(end - spikes.size, spikes.items, spikes.size * sizeof(Number));
        // A GPU lists them in any order.
        if (!std::is_sorted(end - spikes.size, end)) std::sort(end - spikes.size, end);
    }
};

// The first number of a message says which half of a symbol it asks for.
[[noreturn]] void serve_layer(Network& network, Clock& firing, Clock& predicting) {
    for (;;) {
        const Request request = next_request();
        message.resize(request.bytes_sent / sizeof(Number));
        receive(message.data(), request.bytes_sent);
        unread = message.data() + 1;
        answer.clear();
        step(network, message[0] ? predicting : firing);
        reply(answer.data(), answer.size() * sizeof(Number));
    }
}

}  // namespace nc
