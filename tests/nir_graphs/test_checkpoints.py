from dataclasses import replace

import nir
import numpy as np
import pytest

import neurocompile as nc
from neurocompile.runtime.checkpoints.digest import digest_of


@pytest.mark.parametrize("target", ["reference", "loihi"])
def test_a_checkpoint_serves_the_program_and_its_saved_file(target, tmp_path):
    ones = np.ones(3)
    graph = nir.NIRGraph.from_list(
        nir.Linear(np.eye(3)), nir.LIF(ones / 100, 3 * ones, 0 * ones, ones)
    )
    program, inputs = nc.compile(graph, target, dt=0.001), {"input": ones}
    nc.save(program, tmp_path / "program.h5")
    with program.start() as stepper:
        stepper.advance(7, inputs)
        checkpoint = stepper.checkpoint()
        wanted = stepper.advance(20, inputs)["lif"]
    assert wanted.any()
    with_own_class = replace(checkpoint, circuit=digest_of(program.circuit))
    for again, saved in (nc.load(tmp_path / "program.h5"), checkpoint), (program, with_own_class):
        with again.start() as stepper:
            stepper.restore(saved)
            np.testing.assert_array_equal(stepper.advance(20, inputs)["lif"], wanted)
