"""Runs the parts of a cut circuit in turn."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from neurocompile.maths.arrays import Array
from neurocompile.target import Signals, State


class Runner(Protocol):
    """As much of a device as it takes to run."""

    def advance(self, steps: int, inputs: Signals) -> Signals: ...

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...

    def close(self) -> None: ...


class Relay:
    """A whole piece at a time, or a step at a time if any signal returns to an earlier part."""

    def __init__(self, runners: Iterable[tuple[str, Runner]], returning: Mapping[str, int]) -> None:
        self.runners: dict[str, Runner] = {}
        try:
            self.runners.update(runners)
        except BaseException:
            self.close()  # Those that did start may hold processes.
            raise
        self._returning: dict[str, Array] = {
            name: np.zeros((1, size)) for name, size in returning.items()
        }

    def advance(self, steps: int, inputs: Signals) -> Signals:
        if not self._returning:
            return self._advance_all(steps, inputs)
        rows = [
            self._advance_all(1, {name: data[step : step + 1] for name, data in inputs.items()})
            for step in range(steps)
        ]
        return {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}

    def _advance_all(self, steps: int, inputs: Signals) -> Signals:
        known = {**inputs, **self._returning}
        outputs: dict[str, Any] = {}
        for runner in self.runners.values():
            produced = runner.advance(steps, known)
            outputs.update(produced)
            known.update(produced)
        self._returning = {name: outputs.pop(name) for name in self._returning}
        # Lists of bits only pass from one stateful node to the next.
        return {name: rows for name, rows in outputs.items() if not isinstance(rows, list)}

    def leaves(self) -> Iterator[Runner]:
        """The runners, and those of the relays among them."""
        for runner in self.runners.values():
            yield from runner.leaves() if isinstance(runner, Relay) else [runner]

    def state(self) -> State:
        state = {f"returning/{name}": row.astype(float) for name, row in self._returning.items()}
        for name, runner in self.runners.items():
            state |= {f"{name}/{key}": value for key, value in runner.state().items()}
        return state

    def restore(self, state: State) -> None:
        def under(prefix: str) -> State:
            return {
                k.removeprefix(prefix): v.copy() for k, v in state.items() if k.startswith(prefix)
            }

        self._returning = under("returning/")
        for name, runner in self.runners.items():
            runner.restore(under(f"{name}/"))

    def close(self) -> None:
        for runner in self.runners.values():
            runner.close()
