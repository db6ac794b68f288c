// The wiring of a sequence memory: kernels that carry spikes, and so visit only the synapses that
// one arrives at. Messages and replies are lists of numbers, each after its length.

namespace nc {

using Number = std::int32_t;

struct List {
    const Number* items;
    Number size;

    const Number* begin() const { return items; }
    const Number* end() const { return items + size; }
};

const Number* unread;
std::vector<Number> answer;

List next_list() {
    const List list{unread + 1, *unread};
    unread = list.end();
    return list;
}

// Brian2 lists a group's spikes in an array whose last entry is their number.
struct Spikes : Stage {
    const Number* space = array<Number>("_spikespace");
    const Index last = length<Number>("_spikespace") - 1;

    List list() const { return {space, space[last]}; }
};

// The connected synapses of a zone: a row of slots for each segment, and an index by source.
struct Dendrites : Stage {
    Number* count = array<Number>("count");
    const Index units = length<Number>("count");
    const Index width = *array<Number>("width");
    std::vector<Number> slots = std::vector<Number>(units * width);
    std::vector<Number> filled = std::vector<Number>(units);
    std::vector<std::vector<Number>> listeners{std::size_t(*array<Number>("sources"))};

    void connect(Number unit, Number source) {
        slots[unit * width + filled[unit]++] = source;
        listeners[source].push_back(unit);
    }

    void clear(Number unit) {
        while (filled[unit]) {
            auto& units = listeners[slots[unit * width + --filled[unit]]];
            *std::find(units.begin(), units.end(), unit) = units.back();
            units.pop_back();
        }
    }

    void deliver(List spikes) {
        for (Number source : spikes)
            for (Number unit : listeners[source]) count[unit]++;
    }
};

// A kernel that works on a zone, which it shares with others.
struct Dendritic : Stage {
    static inline std::map<std::string, Dendrites> zones;
    Dendrites& zone = zones.emplace(name, Dendrites{{name}}).first->second;
};

struct Rewire : Dendritic {
    Number* owner = array<Number>("cell");

    void run() {
        for (Number unit : next_list()) zone.clear(unit);
        const List seated = next_list(), owners = next_list();
        for (Number i = 0; i < seated.size; i++) owner[seated.items[i]] = owners.items[i];
        const List units = next_list(), sources = next_list();
        for (Number i = 0; i < units.size; i++) zone.connect(units.items[i], sources.items[i]);
    }
};

struct HearOutside : Dendritic {
    void run() { zone.deliver(next_list()); }
};

struct HearCells : Dendritic {
    const Spikes cells{{"cells"}};

    void run() { zone.deliver(cells.list()); }
};

struct Drive : Stage {
    char* driven = array<char>("driven");

    void run() {
        for (Number column : next_list()) driven[column] = true;
    }
};

struct Report : Stage {
    const Spikes group{{name}};

    void run() {
        const List spikes = group.list();
        answer.push_back(spikes.size);
        answer.insert(answer.end(), spikes.begin(), spikes.end());
    }
};

// The first number of a message says which half of a symbol it asks for.
[[noreturn]] void serve_layer(Network& network, Clock& firing, Clock& predicting) {
    std::vector<Number> message;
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
