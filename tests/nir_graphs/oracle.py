"""NIR's equations, stepped node by node in their own units. It shares no code with the importer."""

import itertools

import nir
import numpy as np

SPIKING = (nir.IF, nir.LIF, nir.CubaLIF, nir.Threshold)


def stepped(graph, inputs, dt, reset="value", late=(), integration="euler", r_unit="second"):
    """Rows for each output and spiking node. The edges in `late` carry the step before."""
    nodes = {
        name: Stepped(node, dt, reset, integration, r_unit) for name, node in graph.nodes.items()
    }
    rows = {n: [] for n, node in graph.nodes.items() if isinstance(node, (*SPIKING, nir.Output))}
    before, now = {}, {}

    def arriving(name):
        sources = [source for source, target in graph.edges if target == name]
        return sum(before.get(s, 0.0) if (s, name) in late else value(s) for s in sources)

    def value(name):
        if name not in now:
            node = nodes[name]
            now[name] = node.step(None if node.looks_back else arriving(name))
        return now[name]

    for step in range(len(next(iter(inputs.values())))):
        before = now
        now = {
            name: data[step].reshape(graph.nodes[name].input_type["input"])
            for name, data in inputs.items()
        }
        for name, node in nodes.items():
            value(name)
            if isinstance(node.node, nir.Delay):
                node.history.append(arriving(name) + np.zeros(node.node.delay.shape))
        for name in rows:
            rows[name].append(np.ravel(now[name]))
    return {name: np.array(values, float) for name, values in rows.items()}


class Stepped:
    def __init__(self, node, dt, reset, integration, r_unit):
        self.node, self.dt, self.reset = node, dt, reset
        self.integration, self.r_unit = integration, r_unit
        self.v = self.i = 0.0
        self.history = []
        self.looks_back = isinstance(node, nir.Delay) and node.delay.min() > dt / 2

    def leak(self, tau):
        return self.dt / tau if self.integration == "euler" else 1 - np.exp(-self.dt / tau)

    def step(self, x):
        n, before = self.node, self.v
        match type(n).__name__:
            case "Output":
                return x
            case "Linear" | "Affine":
                x = x + np.zeros(n.input_type["input"])
                return (n.weight @ x[..., None])[..., 0] + getattr(n, "bias", 0)
            case "Scale":
                return n.scale * x
            case "Threshold":
                return 1.0 * (x > n.threshold)
            case "Flatten":
                return x.reshape(n.output_type["output"])
            case "Delay":
                return self.delayed(x)
            case "Conv1d" | "Conv2d":
                return convolved(n, x)
            case "SumPool2d" | "AvgPool2d":
                return pooled(n, x)
            case "I" | "IF":
                per_step = isinstance(n, nir.IF) and self.r_unit == "step"
                self.v = self.v + (1 if per_step else self.dt) * n.r * x
            case "LI" | "LIF":
                self.v = self.v + self.leak(n.tau) * (n.v_leak - self.v + n.r * x)
            case "CubaLI" | "CubaLIF":
                self.i = self.i + self.leak(n.tau_syn) * (n.w_in * x - self.i)
                self.v = self.v + self.leak(n.tau_mem) * (n.v_leak - self.v + n.r * self.i)
        if not isinstance(n, SPIKING):
            return self.v
        if self.reset == "subtract-late":
            self.v = self.v - (before > n.v_threshold) * n.v_threshold
            fired = self.v > n.v_threshold
        elif self.reset == "zero-late":
            self.v = self.v * (before <= n.v_threshold)
            fired = self.v > n.v_threshold
        elif self.reset == "subtract":
            fired = self.v - (before > n.v_threshold) * n.v_threshold > n.v_threshold
            self.v = self.v - fired * n.v_threshold
        else:
            fired = self.v > n.v_threshold
            self.v = np.where(fired, n.v_reset if self.reset == "value" else 0, self.v)
        return 1.0 * fired

    def delayed(self, x):
        result = np.zeros(self.node.delay.shape)
        for index, delay in np.ndenumerate(self.node.delay):
            steps = round(delay / self.dt)
            if steps <= len(self.history):
                result[index] = (self.history[-steps] if steps else x + 0 * result)[index]
        return result


def patches(x, taps, stride, dilation, padding):
    """Shape (*output places, channels, *taps)."""
    axes = x.ndim - 1
    taps, stride, dilation = (np.broadcast_to(each, axes) for each in (taps, stride, dilation))
    spans = dilation * (taps - 1) + 1
    if isinstance(padding, str):
        sides = [((s - 1) // 2, s // 2) if padding == "same" else (0, 0) for s in spans]
    else:
        sides = [(p, p) for p in np.broadcast_to(padding, axes)]
    x = np.pad(x, [(0, 0), *sides])
    starts = [range(0, x.shape[1 + a] - spans[a] + 1, stride[a]) for a in range(axes)]
    cut = [
        x[:, *(slice(at, at + spans[a], dilation[a]) for a, at in enumerate(corner))]
        for corner in itertools.product(*starts)
    ]
    return np.reshape(cut, (*map(len, starts), len(x), *taps))


def convolved(node, x):
    cut = patches(x, node.weight.shape[2:], node.stride, node.dilation, node.padding)
    places, channels = cut.shape[: x.ndim - 1], []
    for index, kernel in enumerate(node.weight):
        group = index * node.groups // len(node.weight)
        seen = cut.reshape(*places, node.groups, -1)[..., group, :]
        channels.append(seen @ kernel.ravel() + node.bias[index])
    return np.array(channels)


def pooled(node, x):
    cut = patches(x, node.kernel_size, node.stride, 1, node.padding)
    gather = np.sum if isinstance(node, nir.SumPool2d) else np.mean
    return np.moveaxis(gather(cut, axis=(-2, -1)), -1, 0)
