// The wiring of a sequence memory as parallel work: each segment looks up the sources in its slots.

namespace nc {

// A list of the host's, copied to where work can read it.
struct Sent {
    Array room;
    const Number* items = nullptr;

    Index take(List list) {
        Number* into = room.with_room<Number>(list.size);
        copy(into, list.items, list.size * sizeof(Number));
        items = into;
        return list.size;
    }
};

inline Number* zeros(Index count) {
    const std::vector<Number> values(count);
    void* data = allocate(count * sizeof(Number));
    copy(data, values.data(), count * sizeof(Number));
    return static_cast<Number*>(data);
}

// The connected synapses of a zone. A slot holds its source plus one, and 0 if it is empty.
struct Dendrites : Stage {
    Number* count = array<Number>("count");
    const Index units = length<Number>("count"), width = fetch<Number>("width");
    const int lanes = lanes_for(width);
    Number *slots = zeros(units * width), *heard = zeros(fetch<Number>("sources") + 1);
    const Number* sources = nullptr;

    void deliver(const Number* spikes, Index spike_count) {
        if (!spike_count) return;
        sources = spikes;
        each(spike_count, WORK(Index i) { heard[sources[i] + 1] = 1; });
        const auto part = WORK(Index unit, int lane) {
            Number sum = 0;
            for (Index i = lane; i < width; i += lanes) sum += heard[slots[unit * width + i]];
            return double(sum);
        };
        sums(units, lanes, part, WORK(Index unit, double sum) { count[unit] += Number(sum); });
        each(spike_count, WORK(Index i) { heard[sources[i] + 1] = 0; });
    }
};

Dendrites dendrites_of(const char* name) {
    static std::map<std::string, Dendrites> zones;
    if (!zones.count(name)) zones.emplace(name, Dendrites{{name}});
    return zones.at(name);
}

// A kernel that works on a zone, which it shares with others.
struct Dendritic : Stage {
    Dendrites zone = dendrites_of(name);
};

struct Rewire : Dendritic {
    Number* owner = array<Number>("cell");
    Sent units, values;

    void run() {
        const Index cleared = units.take(next_list());
        each(cleared * zone.width, WORK(Index i) {
            zone.slots[units.items[i / zone.width] * zone.width + i % zone.width] = 0;
        });
        const Index seated = units.take(next_list());
        values.take(next_list());
        each(seated, WORK(Index i) { owner[units.items[i]] = values.items[i]; });
        const Index synapses = units.take(next_list());
        values.take(next_list());
        // A unit's synapses come together, and fill its slots from the first on.
        each(synapses, WORK(Index i) {
            Index first = i;
            while (first && units.items[first - 1] == units.items[i]) first--;
            zone.slots[units.items[i] * zone.width + i - first] = values.items[i] + 1;
        });
    }
};

struct HearOutside : Dendritic {
    Sent bits;

    void run() {
        const Index count = bits.take(next_list());
        zone.deliver(bits.items, count);
    }
};

struct HearCells : Dendritic {
    const Spikes cells{{"cells"}};

    void run() {
        const List spikes = cells.list();
        zone.deliver(spikes.items, spikes.size);
    }
};

struct Drive : Stage {
    char* driven = array<char>("driven");
    Sent columns;

    void run() {
        const Index count = columns.take(next_list());
        each(count, WORK(Index i) { driven[columns.items[i]] = true; });
    }
};

}  // namespace nc
