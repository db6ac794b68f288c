"""The ideal target: the declared mathematics, with no neurons and no delay of its own."""

from neurocompile.engine.reference import Reference
from neurocompile.target import Traits


class Ideal(Reference):
    """The passes reduce a model to exact discrete updates, which the reference engine runs."""

    traits = Traits(has_neurons=False, calls_python=True)

    def __init__(self) -> None:
        super().__init__()
