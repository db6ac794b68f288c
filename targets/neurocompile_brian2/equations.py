"""The neuron models in Brian2's language, for runs and exports alike."""

from dataclasses import dataclass, replace

from neurocompile.ir.neurons import Neuron
from neurocompile.maths import neurons


@dataclass(frozen=True)
class NeuronModel:
    constants: tuple[str, ...]  # its names for those of `Neuron.step_rule`; "" for one unused
    state: dict[str, str]  # for each variable, the netlist's array of its values
    step: str  # from the current J to `spikes`: how many in this step, or the rate times dt
    current: str = "bias + drive"

    @property
    def statements(self) -> list[str]:
        return [f"J = {self.current}", *filter(None, map(str.strip, self.step.splitlines()))]


# Integrated exactly, with spike times interpolated inside the step. `hold` is exp(r / tau_rc), for
# a refractory time r still to come. `excess` is J - 1 where that is used, and 1 elsewhere, so
# that it is safe to divide by.
SPIKING_LIF = NeuronModel(
    constants=("leak", "hold_at_spike", "min_voltage"),
    state={"v": "voltage", "hold": "hold"},
    step="""
    held = clip(hold * leak, leak, inf)
    level = J + (v - J) * clip(held, -inf, 1)
    fired = level > 1
    excess = int(fired) * (J - 1) + int(not fired)
    since_crossing = (J - level) / excess
    hold = int(fired) * hold_at_spike * since_crossing + int(not fired) * held
    v = int(not fired) * clip(level, min_voltage, inf)
    spikes = int(fired)
    """,
)

RATE_LIF = NeuronModel(
    constants=("tau_rc_steps", "tau_ref_steps"),
    state={},
    step="""
    active = J > 1
    excess = int(active) * (J - 1) + int(not active)
    spikes = int(active) / (tau_ref_steps + tau_rc_steps * log(1 + 1 / excess))
    """,
)

RATE_RELU = NeuronModel(("step_length",), {}, "spikes = clip(J, 0, inf) * step_length")
RATE_SIGMOID = NeuronModel(("most_spikes",), {}, "spikes = most_spikes / (1 + exp(-J))")
RATE_TANH = NeuronModel(("most_spikes",), {}, "spikes = most_spikes * tanh(J)")

# In small statements, whose terms Brian2 cannot reorder: this neuron amplifies any rounding.
IZHIKEVICH = NeuronModel(
    constants=("step_in_ms", "a", "b", "c", "d"),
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

DISCRETE = NeuronModel(
    constants=("subtracts", ""),
    state={"v": "voltage", "keep": "hold"},
    step="""
    level = keep * v + J
    fired = level - subtracts * int(v > 1) > 1
    v = int(fired) * subtracts * (level - 1) + int(not fired) * level
    spikes = int(fired)
    """,
)

DISCRETE_WITH_CURRENT = NeuronModel(
    constants=("subtracts", "current_keep"),
    state=DISCRETE.state | {"adaptation": "adaptation"},
    step=f"adaptation = J{DISCRETE.step}",
    current="current_keep * adaptation + (bias + drive)",
)


def adapting(model: NeuronModel) -> NeuronModel:
    return NeuronModel(
        constants=(*(*model.constants, "")[:3], "adaptation_kept", "adaptation_per_spike"),
        state=model.state | {"adaptation": "adaptation"},
        step=f"""{model.step}
        adaptation = adaptation_kept * adaptation + adaptation_per_spike * spikes""",
        current=f"{model.current} - adaptation",
    )


def evenly_spaced(model: NeuronModel) -> NeuronModel:
    """Each whole unit of voltage is a spike, so there may be several in a step."""
    step = f"""{model.step}
    charge = v + spikes
    spikes = floor(charge)
    v = charge - spikes"""
    return replace(model, state=model.state | {"v": "voltage"}, step=step)


MODELS = {
    neurons.SPIKING_LIF: SPIKING_LIF,
    neurons.RATE_LIF: RATE_LIF,
    neurons.SPIKING_RELU: evenly_spaced(RATE_RELU),
    neurons.RATE_RELU: RATE_RELU,
    neurons.RATE_SIGMOID: RATE_SIGMOID,
    neurons.RATE_TANH: RATE_TANH,
    neurons.SPIKING_ADAPTIVE_LIF: adapting(SPIKING_LIF),
    neurons.RATE_ADAPTIVE_LIF: adapting(RATE_LIF),
    neurons.IZHIKEVICH: IZHIKEVICH,
    neurons.DISCRETE: DISCRETE,
}


def model_of(neuron: Neuron, dt: float) -> NeuronModel:
    number = neuron.step_rule(dt)[0]
    if number == neurons.DISCRETE and neuron.adapts:
        return DISCRETE_WITH_CURRENT
    model = MODELS[number % neurons.REGULAR]
    return evenly_spaced(model) if number >= neurons.REGULAR else model
