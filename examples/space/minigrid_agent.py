"""An actor-critic agent learns MiniGrid-Empty-8x8 from sparse and from dense populations.

pip install "neurocompile[agent]"
python examples/space/minigrid_agent.py [TARGET] [--sparsity 0.1 0.9]
"""

import gymnasium
import numpy as np
from showing import panels, parser_for, run, show

import neurocompile as nc

EPISODES, ACTIONS = 200, 3  # left, right, forward
REFERENCE = {0.01: 0.87, 0.1: 0.92, 0.25: 0.92, 0.5: 0.91, 0.75: 0.88, 0.9: 0.78, 0.99: 0.73}


def build(neurons: int = 1000, sparsity: float = 0.1, seed: int = 0) -> nc.Model:
    states = [(1, 6), (1, 6), (0, 3)]  # x, y and heading
    space = nc.SspSpace.hexagonal(states, 8, 4, scale_range=(0.5, 2), seed=seed)
    return nc.space.state_cells(space, neurons, sparsity, seed=seed)


def returns(program: nc.Program, seed: int, episodes: int = EPISODES) -> np.ndarray:
    with gymnasium.make("minigrid:MiniGrid-Empty-8x8-v0") as task, program.start() as stepper:
        world = task.unwrapped

        def state_of(observation):
            return np.array([*world.agent_pos, observation["direction"]], float)

        agent = nc.space.ActorCritic(stepper, ACTIONS, seed=seed)
        return np.array([agent.episode(task, state_of, seed=seed) for _ in range(episodes)])


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--sparsity", type=float, nargs="+", default=[0.1, 0.25, 0.9])
    parser.add_argument("--neurons", type=int, default=1000)
    given = parser.parse_args()
    with panels(given.plot) as axes:
        for share in given.sparsity:
            program = nc.compile(build(given.neurons, share, given.seed), given.target)
            earned = returns(program, given.seed)
            show(f"mean return, {share:.0%} active", earned.mean(), str(REFERENCE.get(share)))
            axes.plot(np.convolve(earned, np.full(5, 0.2), "valid"), label=f"{share:.0%} active")
        axes.set(xlabel="episode", ylabel="return")
        axes.legend()


if __name__ == "__main__":
    run(main)
