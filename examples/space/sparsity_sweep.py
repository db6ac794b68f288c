"""How well the MiniGrid agent learns, by the share of its neurons that a state makes active.

pip install "neurocompile[agent,cluster]"
neurocompile sweep examples/space/sparsity_sweep.py -o out.sparsity --seeds 10 \
    -p sparsity=0.01,0.1,0.25,0.5,0.75,0.9,0.99 -p neurons=100,1000

Each point is a closed loop, in which the agent plays its episodes.
"""

import minigrid_agent

import neurocompile as nc


def build(neurons: int = 1000, sparsity: float = 0.1, seed: int = 0) -> nc.Model:
    return minigrid_agent.build(neurons, sparsity, seed)


def experiment(program: nc.Program, seed: int, episodes: int = 200) -> dict[str, float]:
    return {"mean_return": minigrid_agent.returns(program, seed, episodes).mean()}
