"""The edges of a graph."""

from dataclasses import dataclass

from scipy.sparse import csr_array

from neurocompile.ir.nodes import VALUE
from neurocompile.ir.synapses import Synapse
from neurocompile.ir.values import Function, Origin
from neurocompile.maths.arrays import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Edge:
    """target += synapse(transform @ function(argument @ source)), `delay` steps later.

    Without a function there is no `argument`, and the transform takes the source. `delay` is what
    the user declared. `hops` are further steps that the target needs, and the ideal does not have.

    `decoders` are given only for a source whose neurons are built. They make the function's value,
    or else the source's own, from the spikes of a step.
    """

    source: str
    target: str
    transform: csr_array
    origins: tuple[Origin, ...]
    source_port: str = VALUE
    target_port: str = VALUE
    function: Function | None = None
    argument: csr_array | None = None
    synapse: Synapse | None = None
    delay: int = 0
    hops: int = 0
    decoders: Array | None = None  # (neurons, the transform's columns)
    is_fitted: bool = False  # its weights were solved for this very filter: no pass retimes it
    is_prompt: bool = False  # its filter acts within the step, even under literal fidelity

    @property
    def origin(self) -> Origin:
        return self.origins[0]

    @property
    def steps(self) -> int:
        """How long a value takes to arrive, apart from the filter."""
        return self.delay + self.hops

    @property
    def reads(self) -> csr_array:
        """The matrix that is applied to the source."""
        return self.transform if self.argument is None else self.argument
