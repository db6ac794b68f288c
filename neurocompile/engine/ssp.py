"""Steps an SSP encoder, on the host."""

from collections.abc import Mapping

import numpy as np

from neurocompile.engine.pieces import Piece
from neurocompile.engine.process import Arrivals, Process
from neurocompile.ir.nodes import VALUE
from neurocompile.ir.ssp import PHASORS, SspEncoder
from neurocompile.maths.ssp.algebra import from_phasors


class SspProcess(Process[SspEncoder]):
    def work(self, arrivals: Arrivals) -> Mapping[str, Piece]:
        space = self.node.space
        arrived = arrivals.pieces.get(VALUE, np.zeros((arrivals.count, space.dimensions)))
        phasors = space.phasors(space.as_points(arrived, self.node.slack))
        outputs: dict[str, Piece] = {PHASORS: phasors.view(float)}
        if VALUE in self.setting.wanted:
            outputs[VALUE] = from_phasors(phasors, space.size)
        return outputs
