"""The temporal memory of Hawkins & Ahmad 2016."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurocompile.errors import InputError
from neurocompile.maths.arrays import Indices
from neurocompile.maths.htm import layer as stages
from neurocompile.maths.htm.bits import (
    DRAW_RANGE,
    NO_BITS,
    as_bits,
    copied,
    draw,
    new_stack,
    refill,
)
from neurocompile.maths.htm.checks import Saved, State, units
from neurocompile.maths.htm.parameters import MemoryParameters
from neurocompile.maths.htm.segments import Segments
from neurocompile.maths.htm.zone import NONE, Rule, depolarise, listen

# Independent streams of random draws.
BASAL_DRAWS, APICAL_DRAWS, DEATH_DRAWS = range(3)


class TemporalMemory:
    """Columns of cells that learn sequences. Cell c of column j is number j * cells + c.

    All sets, in and out, are arrays of indices. `step` is `fire` and then `predict`; a target
    that computes the activity itself calls those two, and hands them what it computed.
    """

    def __init__(self, parameters: MemoryParameters, seed: int = 0) -> None:
        parameters.check()
        self.parameters = parameters
        self.steps = 0
        self.anomaly = 0.0  # the share of the last step's columns that held no predicted cell
        cells, columns = parameters.total_cells, parameters.columns
        rule = _basal_rule(parameters)
        self.basal = Segments(rule, cells, cells + parameters.context_size)
        rule = rule._replace(punishment=0, lowered_threshold=0, spread=0.0, grow_on_predicted=True)
        self.apical = Segments(rule, cells, parameters.feedback_size)
        self._seed(int(seed) % DRAW_RANGE)
        self._alive = np.ones(cells, np.uint8)
        self._learning = self._awaits_prediction = False
        self._layer = stages.Layer(
            lowest_rank=stages.APICAL if parameters.apical_mode == "depolarise" else stages.BASAL,
            keep_winners=bool(parameters.keep_winners),
            fed_back=np.zeros(cells, np.uint8),
            rank=np.zeros(cells, np.uint8),
            won=np.zeros(cells, np.uint8),
            column_active=np.zeros(columns, np.uint8),
            column_depolarised=np.zeros(columns, np.uint8),
            best=np.zeros(columns, np.int64),
            active=new_stack(cells),
            winners=new_stack(cells),
            predicted=new_stack(cells),
            predicted_columns=new_stack(columns),
        )

    @property
    def active_cells(self) -> Indices:
        return copied(self._layer.active)

    @property
    def winner_cells(self) -> Indices:
        return copied(self._layer.winners)

    @property
    def predicted_cells(self) -> Indices:
        """The cells that fire next if their column is active and the feedback stays as it is."""
        return copied(self._layer.predicted)

    @property
    def predicted_columns(self) -> Indices:
        return copied(self._layer.predicted_columns)

    @property
    def apical_cells(self) -> Indices:
        """The cells that this step's feedback depolarised."""
        return np.flatnonzero(self._layer.fed_back.view(np.bool_))

    @property
    def dead_cells(self) -> Indices:
        return np.flatnonzero(self._alive == 0)

    def step(
        self,
        columns: ArrayLike,
        learn: bool = True,
        *,
        feedback: ArrayLike = NO_BITS,
        context: ArrayLike = NO_BITS,
    ) -> float:
        """Take the active columns and return the raw anomaly.

        Feedback acts on this step. Context joins this step's active cells, so acts on the next.
        """
        context = as_bits(context, self.parameters.context_size, "the context bits")
        columns = self._begin(columns, learn, feedback, None)
        layer, basal, key = self._layer, self.basal, draw(self._basal_key, self.steps)
        given = columns, context, self._alive, self._learning, self.steps, key
        bursts, finished = stages.whole_step(layer, basal.zone, *given, False)
        while not finished:
            basal.enlarge()
            _, finished = stages.whole_step(layer, basal.zone, *given, True)
        self._conclude_firing(columns, bursts)
        self.steps += 1
        return self.anomaly

    def fire(
        self,
        columns: ArrayLike,
        learn: bool = True,
        *,
        feedback: ArrayLike = NO_BITS,
        active_cells: ArrayLike | None = None,
        apical_segments: ArrayLike | None = None,
    ) -> float:
        """The first half of a step: cells fire, winners are chosen and segments learn.

        Given `active_cells` or active `apical_segments` (slots), those are used in place of the
        memory's own, and the winners are chosen among those cells.
        """
        able, cells = self._alive, None
        if active_cells is not None:
            cells = as_bits(active_cells, len(able), "the active cells")
            if not able[cells].all():
                raise InputError("a dead cell is among the active cells. Silence dead cells.")
            able = np.zeros_like(able)
            able[cells] = 1
        columns = self._begin(columns, learn, feedback, apical_segments)
        key = draw(self._basal_key, self.steps)
        bursts = stages.fire(self._layer, self.basal.zone, columns, able, self._learning, key)
        if cells is not None:
            refill(self._layer.active, cells)
        if self._learning:
            self._teach(self.basal, self._basal_key)
        self._conclude_firing(columns, bursts)
        self._awaits_prediction = True
        return self.anomaly

    def predict(
        self, *, context: ArrayLike = NO_BITS, basal_segments: ArrayLike | None = None
    ) -> None:
        """The second half: segments hear the active cells, through the synapses just learned."""
        if not self._awaits_prediction:
            raise InputError("predict is the second half of a step. Call fire first.")
        context = as_bits(context, self.parameters.context_size, "the context bits")
        layer, basal, alive = self._layer, self.basal, self._alive
        if basal_segments is None:
            stages.predict(layer, basal.zone, context, alive, self._learning, self.steps)
        else:
            slots = basal.checked_slots(basal_segments)
            listen(basal.zone, self.active_cells, self.winner_cells, context, len(alive))
            self._predict_from(slots, stamp=self._learning)
        self._awaits_prediction = False
        self.steps += 1

    def reset(self) -> None:
        """Forget the sequence so far, and keep what was learned."""
        self._require_whole_step()
        self.anomaly = 0.0
        self._layer.fed_back[:] = 0
        self._resume(NO_BITS, NO_BITS, NO_BITS)

    def kill(self, cells: ArrayLike) -> None:
        """The cells lose their segments and never fire again. Synapses from them stay."""
        self._require_whole_step()
        self._alive[as_bits(cells, len(self._alive), "the cells to kill")] = 0
        self._layer.fed_back[:] &= self._alive
        zone, dead = self.basal.zone, self._alive == 0
        heard, slots = copied(zone.heard), self.basal.active
        self.basal, self.apical = self.basal.without(dead), self.apical.without(dead)
        self._resume(heard, self.winner_cells, slots[self.basal.owners[slots] != NONE])

    def kill_share(self, share: float) -> None:
        """Kill the first `share` of all cells, in a random order that the seed fixes."""
        if not 0 <= share <= 1:
            raise InputError(f"the share of cells to kill is {share}. Use one from 0 to 1.")
        order = np.random.default_rng([self.seed, DEATH_DRAWS]).permutation(len(self._alive))
        self.kill(order[: round(share * len(order))])

    def state(self) -> State:
        self._require_whole_step()
        state = {
            "seed": np.array(self.seed),
            "steps": np.array(self.steps),
            "learning": np.array(int(self._learning)),
            "anomaly": np.array(self.anomaly),
            "dead_cells": self.dead_cells,
            "heard": copied(self.basal.zone.heard),
            "winner_cells": self.winner_cells,
            "apical_cells": self.apical_cells,
            "active_segments": self.basal.active,
        }
        for prefix, segments in ("basal_", self.basal), ("apical_", self.apical):
            state |= {prefix + name: array for name, array in segments.state().items()}
        return state

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Resume from a state. One that is refused changes nothing."""
        saved, cells = Saved(state), self.parameters.total_cells
        basal = self.basal.restored(Saved(state, "basal_"))
        apical = self.apical.restored(Saved(state, "apical_"))
        dead, fed_back = saved.bits("dead_cells", cells), saved.bits("apical_cells", cells)
        living = np.concatenate([basal.owners, apical.owners, fed_back])
        saved.require(not np.isin(living, dead).any(), "dead_cells")
        heard, winners = saved.bits("heard", basal.source_count), saved.bits("winner_cells", cells)
        slots = saved.bits("active_segments", basal.slot_count)
        saved.require((basal.owners[slots] != NONE).all(), "active_segments")
        seed, steps, learning = map(saved.count, ("seed", "steps", "learning"))
        self.anomaly = float(saved.real("anomaly", (), 0, 1))

        self.basal, self.apical, self.steps = basal, apical, steps
        self._seed(seed)
        self._learning, self._awaits_prediction = bool(learning), False
        self._alive[:], self._layer.fed_back[:] = 1, 0
        self._alive[dead], self._layer.fed_back[fed_back] = 0, 1
        self._resume(heard, winners, slots)

    def _seed(self, seed: int) -> None:
        self.seed = seed
        self._basal_key, self._apical_key = draw(seed, BASAL_DRAWS), draw(seed, APICAL_DRAWS)

    def _require_whole_step(self) -> None:
        if self._awaits_prediction:
            raise InputError("the last step is only half done. Call predict after fire.")

    def _begin(
        self, columns: ArrayLike, learn: bool, feedback: ArrayLike, segments: ArrayLike | None
    ) -> Indices:
        """Check the input, and let the apical segments hear the feedback."""
        self._require_whole_step()
        columns = as_bits(columns, self.parameters.columns, "the active columns")
        feedback = as_bits(feedback, self.parameters.feedback_size, "the feedback bits")
        slots = None if segments is None else self.apical.checked_slots(segments)
        self._learning = bool(learn)
        if self.parameters.feedback_size:
            self.apical.hear(feedback, feedback)
            if slots is not None:
                refill(self.apical.zone.active, slots)
            depolarise(self.apical.zone, self._learning, self.steps)
            self._layer.fed_back[:] = self.apical.zone.depolarised
        return columns

    def _conclude_firing(self, columns: Indices, bursts: int) -> None:
        self.anomaly = bursts / max(len(columns), 1)
        if self._learning and self.apical.zone.heard[0]:
            self._teach(self.apical, self._apical_key)

    def _teach(self, segments: Segments, key: int) -> None:
        while not stages.teach(self._layer, segments.zone, self.steps, draw(key, self.steps)):
            segments.enlarge()

    def _resume(self, heard: Indices, winners: Indices, active_segments: Indices) -> None:
        """Stand as at the end of a step in which the basal segments heard these sources."""
        layer, is_cell = self._layer, heard < len(self._alive)
        refill(layer.active, heard[is_cell])
        refill(layer.winners, winners)
        layer.won[:] = 0
        self.basal.hear(heard, np.concatenate([winners, heard[~is_cell]]))
        self._predict_from(active_segments, stamp=False)

    def _predict_from(self, active_segments: Indices, stamp: bool) -> None:
        self.basal.set_active(active_segments, stamp, self.steps)
        stages.list_predictions(self._layer, self.basal.zone, self._alive, self._learning)


def _basal_rule(parameters: MemoryParameters) -> Rule:
    # Fixed types keep NumPy scalars from making the kernels compile again.
    prunes = parameters.prune_short_segments
    return Rule(
        cells_per_column=int(parameters.cells),
        activation_threshold=int(parameters.activation_threshold),
        matching_threshold=int(parameters.matching_threshold),
        lowered_threshold=int(parameters.lowered_threshold or 0),
        sample=int(parameters.sample),
        initial=units(parameters.initial_permanence),
        connected=units(parameters.connected_permanence),
        increment=units(parameters.increment),
        decrement=units(parameters.decrement),
        punishment=units(parameters.punishment),
        max_segments=int(parameters.max_segments),
        max_synapses=int(parameters.max_synapses),
        fewest_synapses=int(parameters.matching_threshold) if prunes else 1,
        budget=int(parameters.segment_budget or 0),
        grow_on_predicted=bool(parameters.grow_on_predicted),
        evict_weakest=bool(parameters.evict_weakest),
        grid_width=int(parameters.grid_width or 0),
        spread=float(parameters.spread or 0),
    )
