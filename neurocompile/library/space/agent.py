"""An actor-critic agent that learns from a sparse population (Bartlett et al. 2022)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocompile.errors import InputError
from neurocompile.frontends.model import Model
from neurocompile.ir.nodes import NeuronGroup
from neurocompile.library.space.arguments import origin_of
from neurocompile.maths.arrays import Array
from neurocompile.maths.ssp import SspSpace, checks
from neurocompile.maths.ssp.algebra import normalised

STATE, ACTIVITY = "state", "activity"
SPIKING_HOLD = 0.2  # seconds


def state_cells(
    space: SspSpace, neurons: int, sparsity: float, *, seed: int = 0, **tuning: Any
) -> Model:
    """A model from the input "state", through its pointer, to the probe "activity" of neurons.

    `sparsity` is the share of them that a state makes active. They are rate ReLU neurons of 200 to
    400 Hz, unless `tuning` says otherwise.
    """
    origin_of("population", "cells", space)
    model = Model("state cells", seed=seed)
    state = model.input(STATE, space.dimensions, range=tuple(space.domain.T))
    usual: dict[str, Any] = {"neuron": "relu-rate", "max_rates": (200, 400)}
    cells = model.population("cells", neurons, space.size, sparsity=sparsity, **usual | tuning)
    model.connect(model.ssp("pointer", state, space), cells, synapse=None)
    model.probe(ACTIVITY, cells.spikes)
    return model


class ActorCritic:
    """Chooses among `actions` by a softmax, and learns by TD(0), from a stepper's neurons.

    The stepper runs a model such as `state_cells`. Each state is shown for `hold` steps: by
    default one for rate neurons, and 0.2 s for spiking ones. The value of a state starts at
    `optimism`, which draws the agent to what it has not tried. The rates suit returns of about 1.
    """

    def __init__(
        self,
        stepper: Any,
        actions: int,
        *,
        hold: int | None = None,
        discount: float = 0.97,
        critic_rate: float = 0.55,
        actor_rate: float = 4.0,
        optimism: float = 0.5,
        seed: int = 0,
    ) -> None:
        if hold is None:
            spikes = any(group.neuron.spiking for group in stepper.circuit.all(NeuronGroup))
            hold = max(round(SPIKING_HOLD / stepper.dt), 1) if spikes else 1
        self._stepper, self._rng = stepper, checks.generator(seed)
        self._hold = checks.whole("hold", hold)
        self._discount = checks.not_negative("discount", discount)
        self._critic_rate = checks.not_negative("critic_rate", critic_rate)
        self._actor_rate = checks.not_negative("actor_rate", actor_rate)
        self._optimism = checks.finite("optimism", optimism).item()
        neurons = stepper.advance(0)[ACTIVITY].shape[1]
        self.critic = np.zeros(neurons)
        self.actor = np.zeros((checks.whole("actions", actions), neurons))

    def observe(self, state: ArrayLike) -> Array:
        """Each neuron's spikes while the state is shown, scaled to unit length."""
        # Neurons that were already active fire sooner, which must not make staying look better.
        spikes = self._stepper.advance(self._hold, {STATE: state})[ACTIVITY]
        return normalised(spikes.sum(axis=0, dtype=float))

    def choose(self, activity: Array) -> int:
        # The largest logit under Gumbel noise is a draw from the softmax.
        return int(np.argmax(self.actor @ activity + self._rng.gumbel(size=len(self.actor))))

    def value(self, activity: Array) -> float:
        return self._optimism + float(self.critic @ activity)

    def learn(self, activity: Array, action: int, reward: float, following: Array | None) -> None:
        """`following` is the activity in the next state; None if the episode has ended."""
        if not np.isfinite(reward):
            raise InputError(f"the reward is {reward}.\nUse a finite number.")
        to_come = 0.0 if following is None else self._discount * self.value(following)
        change = (reward + to_come - self.value(activity)) * activity
        self.critic += self._critic_rate * change
        self.actor[action] += self._actor_rate * change

    def episode(
        self,
        environment: Any,
        state_of: Callable[[Any], ArrayLike] = np.asarray,
        steps: int = 200,
        seed: int | None = None,
    ) -> float:
        """Play and learn for at most `steps` steps of a Gymnasium environment. Gives the return.

        `state_of` turns an observation into a point of the space.
        """
        activity, total = self.observe(state_of(environment.reset(seed=seed)[0])), 0.0
        for _ in range(checks.whole("steps", steps)):
            action = self.choose(activity)
            observation, reward, has_ended, is_cut_short, _ = environment.step(action)
            following = self.observe(state_of(observation))
            self.learn(activity, action, reward, None if has_ended else following)
            activity, total = following, total + float(reward)
            if has_ended or is_cut_short:
                break
        return total
