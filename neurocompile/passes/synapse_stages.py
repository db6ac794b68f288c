"""For neurons that have one low-pass filter: an added population holds the rest of a synapse."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.edges import Edge
from neurocompile.ir.nodes import Domain, Population
from neurocompile.ir.synapses import Alpha, Filter, Lowpass, Synapse
from neurocompile.ir.temporal import Mixed
from neurocompile.maths.arrays import Array
from neurocompile.maths.lti import hold
from neurocompile.maths.rehearsal import respond
from neurocompile.passes.insert_filter_stages import stage

STAGE_LEAD = 0.5  # steps by which the spikes of a stage run ahead


def as_filter(synapse: Synapse) -> Filter:
    if isinstance(synapse, Filter):
        return synapse
    tau = synapse.tau
    return Filter((1.0,), (tau**2, 2 * tau, 1.0) if isinstance(synapse, Alpha) else (tau, 1.0))


def own_filter(synapse: Synapse | Mixed) -> Lowpass:
    """The low-pass part of a synapse that the neurons hold themselves."""
    if isinstance(synapse, Mixed):
        return Lowpass(min(synapse.taus))
    if not isinstance(synapse, Filter):
        return Lowpass(synapse.tau)
    poles = np.roots(synapse.denominator)
    real = poles[np.abs(poles.imag) < 1e-6 * np.abs(poles)]
    return Lowpass(float(1 / np.abs(real if real.size else poles).min()))


@dataclass(frozen=True, eq=False)
class Remainder:
    """What a synapse does besides `own`: dz/dt = A z + B v, giving z[0] + direct v."""

    own: Lowpass
    A: Array
    B: Array
    direct: float

    @classmethod
    def of(cls, synapse: Synapse, own: Lowpass) -> "Remainder":
        whole = as_filter(synapse)
        above, (below, left_over) = whole.numerator, np.polydiv(whole.denominator, [own.tau, 1])
        if abs(left_over[-1]) > 1e-6 * abs(whole.denominator[-1]):
            above, below = tuple(np.polymul(above, [own.tau, 1])), np.array(whole.denominator)
        return cls(own, *Filter(above, tuple(below)).realisation())

    def extra_steps(self, hops: int) -> int:
        """How much later its signal arrives, on average, for passing a stage."""
        return round((1 - self.direct) * (hops - STAGE_LEAD))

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
        tau = float(-order / np.trace(self.A))
        into = partial(replace, target=name, synapse=Lowpass(tau), is_fitted=True)
        out = partial(Edge, source=name, origins=edges[0].origins)
        back = csr_array(np.kron(np.eye(1, order), outlet.T))
        wiring = [into(edge, transform=csr_array(tau * B @ edge.transform)) for edge in edges]
        wiring.append(out(target=edges[0].target, transform=back, synapse=own, is_fitted=True))
        if order > 1:
            feedback = csr_array(np.eye(len(A)) + tau * A)
            wiring.append(out(target=name, transform=feedback, synapse=Lowpass(tau)))
        return [held], wiring + (direct if self.direct else [])
