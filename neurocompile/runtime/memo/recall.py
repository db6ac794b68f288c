"""Finds an earlier compile of the same numbers and functions, or else compiles and keeps it."""

import inspect
import pickle
import time
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

from neurocompile import cache
from neurocompile.engine.schedule import netlists
from neurocompile.errors import Error
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Input, Lti, Map, Population
from neurocompile.ir.signals import FunctionOfTime, Noise, Sine, Steps, Table
from neurocompile.ir.values import Function
from neurocompile.passes.infer_ranges import is_all_given
from neurocompile.passes.pipeline import (
    LAST_TO_READ_SIGNALS,
    collector_paused,
    pipeline,
    run_passes,
)
from neurocompile.runtime.memo.entries import from_bytes, to_bytes
from neurocompile.runtime.memo.keys import Digester, source_stamp
from neurocompile.runtime.memo.transcript import Transcript
from neurocompile.runtime.program import Program
from neurocompile.runtime.settings import Settings

WORTH_A_FILE = 0.02  # seconds of the processor's time
# Past this, a circuit is neither written nor kept alive for the cache's sake.
MOST_NEURONS_KEPT = 200_000
WEIGHTS_PER_NEURON = 20  # that count as one toward that limit


@collector_paused()
def compiled(graph: Graph, settings: Settings, use_cache: bool = True) -> Program:
    target, context = settings.make_target(), settings.context()
    passes, start = pipeline(target), graph

    def afresh() -> Program:
        return Program(graph, run_passes(start, passes, context), settings)

    has_neurons = target.traits.has_neurons and graph.all(Population) + graph.all(Lti)
    if not (use_cache and has_neurons) or trains_on_code(graph):
        return afresh()
    numbers = graph
    if has_opaque_code(graph) and (graph.all(Lti) or not is_all_given(graph, context)):
        # The passes that run such code come first, and what they found goes into the key.
        split = passes.index(LAST_TO_READ_SIGNALS) + 1
        start, passes = run_passes(graph, passes[:split], context), passes[split:]
        numbers = start.with_changed(replace(node, signal=None) for node in start.all(Input))
    digester = Digester()
    # Signals count as code: they may be large, and the model brings them anyway.
    signals = [digester.place_of(node.signal) for node in start.all(Input)]
    stamp = source_stamp(inspect.getfile(type(target)))
    try:
        key = digester.key((numbers, signals, settings, stamp))
    except pickle.PicklingError:
        return afresh()
    code, transcript = digester.code, Transcript(digester.code)
    if not (program := recalled(key, graph, settings, code, transcript)):
        began = time.process_time()
        with transcript.recording():
            program = afresh()
        if time.process_time() - began > WORTH_A_FILE and is_small(program):
            write(key, program, code, transcript)
    cache.living[program] = key, transcript.exchanges
    cache.latest[:] = [program] if is_small(program) else []
    return program


def trains_on_code(graph: Graph) -> bool:
    """Whether a block is trained on a function of time, which no key or transcript would see."""
    tunings = [block.temporal for block in graph.all(Lti) if block.temporal]
    return any(isinstance(tuning.training, FunctionOfTime) for tuning in tunings)


def has_opaque_code(graph: Graph) -> bool:
    """Whether passes run code that a transcript does not see."""
    functions = [edge.function for edge in graph.edges] + [n.function for n in graph.all(Map)]
    return any(f and f.call and type(f) is not Function for f in functions) or not all(
        isinstance(node.signal, Table | Steps | Sine | Noise | None) for node in graph.all(Input)
    )


def recalled(
    key: str, graph: Graph, settings: Settings, code: Sequence[Any], transcript: Transcript
) -> Program | None:
    for known, (its_key, exchanges) in list(cache.living.items()):
        # The same parts hold the same code.
        if its_key == key and (known.graph.nodes, known.graph.edges) == (graph.nodes, graph.edges):
            return copy(known) if transcript.confirms(exchanges) else None
    entry = None
    with suppress(OSError, pickle.UnpicklingError):
        path = cache.found(cache.CIRCUITS, key)
        entry = path and from_bytes(path.read_bytes(), code)
    if not entry:
        return None
    circuit, netlist, stored, exchanges = entry
    if netlist:
        netlists[circuit] = netlist
    return Program(graph, circuit, settings, stored) if transcript.confirms(exchanges) else None


def write(key: str, program: Program, code: Sequence[Any], transcript: Transcript) -> None:
    # A fresh copy of the circuit leaves behind the indices that it has built.
    circuit, netlist = replace(program.circuit), netlists.get(program.circuit)
    entry = circuit, netlist, program.stored, transcript.exchanges
    # Without an entry, the next compile is only slower.
    with suppress(Error, pickle.PicklingError, TypeError):
        if len(data := to_bytes(entry, code)) < cache.SIZE_LIMIT / 4:
            cache.store(cache.CIRCUITS, key, lambda path: path.write_bytes(data))


def is_small(program: Program) -> bool:
    circuit = program.circuit
    neurons = sum(getattr(node, "neurons", 0) for node in circuit.nodes)
    weights = sum(edge.transform.nnz for edge in circuit.edges)
    return neurons + weights // WEIGHTS_PER_NEURON <= MOST_NEURONS_KEPT
