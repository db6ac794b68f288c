// The wiring of a sequence memory: kernels that carry spikes, and so visit only the synapses that
// one arrives at.

namespace nc {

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

}  // namespace nc
