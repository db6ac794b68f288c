"""For neurons that have one low-pass filter: an added population holds the rest of a synapse."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.edges import Edge
from neurocompile.ir.nodes import Domain, Population, Tuning
from neurocompile.ir.synapses import Alpha, Filter, Lowpass, Synapse
from neurocompile.maths.arrays import Array
from neurocompile.maths.lti import hold
from neurocompile.maths.rehearsal import respond
from neurocompile.passes.insert_filter_stages import stage
from neurocompile.passes.sample_tuning import BEST_INTERCEPTS, BEST_RATES, BEST_REACH
from neurocompile.passes.shared.calibration import natural_lead
from neurocompile.passes.solve_currents.fit import Route
from neurocompile.target import Context


def as_filter(synapse: Synapse) -> Filter:
    if isinstance(synapse, Filter):
        return synapse
    tau = synapse.tau
    return Filter((1.0,), (tau**2, 2 * tau, 1.0) if isinstance(synapse, Alpha) else (tau, 1.0))


@dataclass(frozen=True, eq=False)
class Remainder:
    """What a synapse does besides `own`: dz/dt = A z + B v, giving z[0] + direct v."""

    own: Lowpass
    whole: Filter
    A: Array
    B: Array
    direct: float

    @classmethod
    def of(cls, synapse: Synapse, own: Lowpass) -> "Remainder":
        given = as_filter(synapse)
        above, (below, left_over) = given.numerator, np.polydiv(given.denominator, [own.tau, 1])
        if abs(left_over[-1]) > 1e-6 * abs(given.denominator[-1]):
            above, below = tuple(np.polymul(above, [own.tau, 1])), np.array(given.denominator)
        whole = Filter(above, tuple(below))
        return cls(own, whole, *whole.realisation())

    @property
    def feedback(self) -> Lowpass:
        """The filter of its stage, which is all there is to a remainder of the first order."""
        return Lowpass(float(-len(self.A) / np.trace(self.A)))

    def routes(self, steps: int, hops: int, context: Context, dt: float) -> tuple[Route, ...]:
        """As the target will have them, for a signal that sets out `steps` late."""
        own = context.traits.realise(self.own, dt)
        routes = [Route((own,), steps, self.direct)] if self.direct else []
        if not len(self.A):
            return tuple(routes)
        usual = Tuning(max_rates=BEST_RATES, intercepts=BEST_INTERCEPTS)
        lead = 0.0 if context.is_literal else natural_lead(usual, BEST_REACH, context.traits, dt)
        late = steps + hops - lead
        if len(self.A) == 1:
            held = context.traits.realise(self.feedback, dt)
            return *routes, Route((held, own), late, 1 - self.direct)
        below = self.whole.denominator
        above = np.polysub(self.whole.numerator, self.direct * np.array(below))[-len(self.A) :]
        return *routes, Route((Filter(tuple(above), below), own), late)

    def staged(
        self, edges: list[Edge], name: str, carried: Array, dt: float
    ) -> tuple[list[Population], list[Edge]]:
        """Parts that stand in for these edges, which add up to the rows `carried`."""
        own = self.own
        direct = [replace(e, transform=self.direct * e.transform, synapse=own) for e in edges]
        if not len(self.A):
            return [], direct
        # Each entry of z gets neurons, so there should be no more of them than vary.
        _, sizes, outlet = np.linalg.svd(carried, full_matrices=False)
        outlet = outlet[: max(np.sum(sizes > 1e-6 * sizes[0]), 1)]
        same, order = np.eye(len(outlet)), len(self.A)
        A, B = np.kron(self.A, same), np.kron(self.B, outlet)
        z = respond(*hold(A, B, dt), np.ascontiguousarray(carried), np.zeros((1, len(A))))
        scale = np.abs(z).max(axis=0) + 1e-12
        held = replace(
            stage(name, edges[0].origin, len(A)),
            clusters=tuple(np.arange(len(A))[:, None]),
            domain=Domain(np.zeros(len(A)), scale),
        )
        tau = self.feedback.tau
        into = partial(replace, target=name, synapse=Lowpass(tau), is_fitted=True)
        out = partial(Edge, source=name, origins=edges[0].origins)
        back = csr_array(np.kron(np.eye(1, order), outlet.T))
        wiring = [into(edge, transform=csr_array(tau * B @ edge.transform)) for edge in edges]
        wiring.append(out(target=edges[0].target, transform=back, synapse=own, is_fitted=True))
        if order > 1:
            feedback = csr_array(np.eye(len(A)) + tau * A)
            wiring.append(out(target=name, transform=feedback, synapse=Lowpass(tau)))
        return [held], wiring + (direct if self.direct else [])
