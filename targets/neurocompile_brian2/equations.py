"""The neuron models in Brian2's language, for runs, the GPU and exports alike."""

from dataclasses import dataclass, replace

from neurocompile.ir.neurons import Neuron
from neurocompile.maths import neurons

UNUSED = ""  # holds the place of a constant that a model does not use


@dataclass(frozen=True)
class NeuronModel:
    """A run is given the constants of `Neuron.step_rule`. An export works them out in Brian2."""

    title: str
    about: str
    parameters: dict[str, str]  # the neuron's own fields, each with its unit
    constants: dict[str, str]  # in the order of `step_rule`, each in terms of the parameters
    state: dict[str, str]  # for each variable, the netlist's array of its values
    step: str  # from the current J to `spikes`: how many in this step, or the rate times dt
    current: str = "bias + drive"

    @property
    def formulas(self) -> dict[str, str]:
        return {name: rule for name, rule in self.constants.items() if name != rule}

    @property
    def statements(self) -> list[str]:
        return [f"J = {self.current}", *filter(None, map(str.strip, self.step.splitlines()))]


# By the number that `Neuron.step_rule` gives. A model that is not here is refused.
MODELS: dict[int, NeuronModel] = {}

LEAKY = {"tau_rc": "second", "tau_ref": "second"}

MODELS[neurons.SPIKING_LIF] = SPIKING_LIF = NeuronModel(
    title="LIF",
    about="Leaky integrate and fire: tau_rc dv/dt = J - v, with a spike at v > 1 and then a\n"
    "rest of tau_ref. It is integrated exactly, with spike times inside the step. Brian2's own\n"
    "reset and refractory period would round those to the step, and so change the rates.\n"
    "`hold` is exp(r / tau_rc), for a refractory time r still to come.",
    parameters=LEAKY | {"min_voltage": "1"},
    constants={
        "leak": "exp(-dt / tau_rc)",
        "hold_at_spike": "exp(tau_ref / tau_rc)",
        "min_voltage": "min_voltage",
    },
    state={"v": "voltage", "hold": "hold"},
    step="""
    held = clip(hold * leak, leak, inf)
    level = J + (v - J) * clip(held, -inf, 1)  # v decays only once the rest is over
    fired = level > 1
    excess = int(fired) * (J - 1) + int(not fired)  # never zero
    since_crossing = (J - level) / excess  # exp(-(the time since v was 1) / tau_rc)
    hold = int(fired) * hold_at_spike * since_crossing + int(not fired) * held
    v = int(not fired) * clip(level, min_voltage, inf)
    spikes = int(fired)
    """,
)

MODELS[neurons.RATE_LIF] = RATE_LIF = NeuronModel(
    title="RATE_LIF",
    about="The steady rate of a leaky integrate-and-fire neuron. `spikes` is that rate times dt.",
    parameters=LEAKY,
    constants={"tau_rc_steps": "tau_rc / dt", "tau_ref_steps": "tau_ref / dt"},
    state={},
    step="""
    active = J > 1
    excess = int(active) * (J - 1) + int(not active)  # never zero
    spikes = int(active) / (tau_ref_steps + tau_rc_steps * log(1 + 1 / excess))
    """,
)

MODELS[neurons.RATE_RELU] = NeuronModel(
    title="RELU",
    about="Rectified linear: a rate of max(J, 0) Hz.",
    parameters={},
    constants={"step_length": "dt / second"},
    state={},
    step="spikes = clip(J, 0, inf) * step_length",
)

MODELS[neurons.RATE_SIGMOID] = RATE_SIGMOID = NeuronModel(
    title="SIGMOID",
    about="A rate of 1 / (tau_ref (1 + exp(-J))).",
    parameters={"tau_ref": "second"},
    constants={"most_spikes": "dt / tau_ref"},
    state={},
    step="spikes = most_spikes / (1 + exp(-J))",
)

MODELS[neurons.RATE_TANH] = replace(
    RATE_SIGMOID,
    title="TANH",
    about="A signed rate of tanh(J) / tau_ref.",
    step="spikes = most_spikes * tanh(J)",
)

# In small statements, whose terms Brian2 cannot reorder: this neuron amplifies any rounding.
MODELS[neurons.IZHIKEVICH] = NeuronModel(
    title="IZHIKEVICH",
    about="Izhikevich's neuron, in mV and ms, by Euler's rule. `adaptation` is his u:\n"
    "dv/dt = 0.04 v^2 + 5 v + 140 - u + J and du/dt = a (b v - u).",
    parameters=dict.fromkeys("abcd", "1"),
    constants={"step_in_ms": "1000 * dt / second"} | {name: name for name in "abcd"},
    state={"v": "voltage", "adaptation": "adaptation"},
    step="""
    slope = 0.04 * v
    slope = slope * v + 5 * v
    slope += 140
    slope -= adaptation
    slope += clip(J, -30, inf)
    level = v + slope * step_in_ms
    fired = level >= 30
    v = int(fired) * c + int(not fired) * level
    recovery = a * (b * v - adaptation)
    adaptation += recovery * step_in_ms
    adaptation += int(fired) * d
    spikes = int(fired)
    """,
)

MODELS[neurons.DISCRETE] = DISCRETE = NeuronModel(
    title="DISCRETE_LIF",
    about="v[k] = keep v[k-1] + J[k]. At v > 1 it spikes, and v becomes 0 or, if it `subtracts`,\n"
    "loses 1. If it `rests`, v becomes 0 in the step after a spike, whose input it misses.",
    parameters={"subtracts": "1", "rests": "1"},
    constants={"subtracts": "subtracts", UNUSED: UNUSED, "rests": "rests"},
    state={"v": "voltage", "keep": "hold"},
    step="""
    level = (1 - rests * int(v > 1)) * (keep * v + J)
    fired = level - subtracts * int(v > 1) > 1
    after_spike = rests * level + (1 - rests) * subtracts * (level - 1)
    v = int(fired) * after_spike + int(not fired) * level
    spikes = int(fired)
    """,
)

DISCRETE_WITH_CURRENT = NeuronModel(
    title="DISCRETE_CUBA_LIF",
    about=f"{DISCRETE.about}\nIts synaptic current J is kept in `adaptation`.",
    parameters=DISCRETE.parameters | {"current_keep": "1"},
    constants={"subtracts": "subtracts", "current_keep": "current_keep", "rests": "rests"},
    state=DISCRETE.state | {"adaptation": "adaptation"},
    step=f"adaptation = J{DISCRETE.step}",
    current="current_keep * adaptation + (bias + drive)",
)


def adapting(model: NeuronModel) -> NeuronModel:
    padding = {} if "min_voltage" in model.constants else {UNUSED: UNUSED}
    own = {"adaptation_kept": "1 - dt / tau_n", "adaptation_per_spike": "inc_n * second / tau_n"}
    return NeuronModel(
        title=f"ADAPTIVE_{model.title}",
        about=f"{model.about}\nIt adapts: J loses n, where tau_n dn/dt = inc_n activity - n.",
        parameters=model.parameters | {"tau_n": "second", "inc_n": "1"},
        constants=model.constants | padding | own,
        state=model.state | {"adaptation": "adaptation"},
        step=f"""{model.step}
        adaptation = adaptation_kept * adaptation + adaptation_per_spike * spikes""",
        current=f"{model.current} - adaptation",
    )


MODELS[neurons.SPIKING_ADAPTIVE_LIF] = adapting(SPIKING_LIF)
MODELS[neurons.RATE_ADAPTIVE_LIF] = adapting(RATE_LIF)


def evenly_spaced(model: NeuronModel) -> NeuronModel:
    return replace(
        model,
        title=f"SPIKING_{model.title}",
        about=f"{model.about}\nv sums that rate, and each whole unit of it is a spike.",
        state=model.state | {"v": "voltage"},
        step=f"""{model.step}
        charge = v + spikes
        spikes = floor(charge)
        v = charge - spikes""",
    )


# After every other model.
MODELS |= {neurons.REGULAR + number: evenly_spaced(model) for number, model in MODELS.items()}


def model_of(neuron: Neuron, dt: float) -> NeuronModel:
    model = MODELS[neuron.step_rule(dt)[0]]
    return DISCRETE_WITH_CURRENT if model is DISCRETE and neuron.adapts else model
