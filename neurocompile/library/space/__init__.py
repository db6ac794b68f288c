"""Networks over Spatial Semantic Pointers."""

from neurocompile.library.space.agent import ActorCritic, state_cells
from neurocompile.library.space.cells import (
    border_cells,
    grid_cells,
    object_vector_cells,
    place_cells,
)
from neurocompile.library.space.convolution import binding
from neurocompile.library.space.oscillators import path_integrator, trajectory_memory
from neurocompile.library.space.probability import density_neuron, density_neurons

__all__ = [
    "ActorCritic",
    "binding",
    "border_cells",
    "density_neuron",
    "density_neurons",
    "grid_cells",
    "object_vector_cells",
    "path_integrator",
    "place_cells",
    "state_cells",
    "trajectory_memory",
]
