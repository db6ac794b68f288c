"""Damages files of every kind, and opens and runs each: it must give a result or an `nc.Error`.

    NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=/tmp/checked python -m benchmarks.fuzz --cases 200

Those variables make kernels check their indices. A quarter of the cases damage bytes. The others
change the content and write it with sound checksums, so as to reach what lies behind those.
"""

import argparse
import json
import random
import re
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

import neurocompile as nc
from benchmarks.confined import KINDS, REFUSED, RESULT, Outcome, confined

SAMPLES = Path(__file__).parents[1] / "tests/formats/v1"
STEPS, SECONDS = 30, 20
ODD_NUMBERS = [0, -1, 1, 2, 255, 2**31 - 1, -(2**31), 10**10, 2**62, 2**64, 0.5, 1e-300, 1e300]
ODD_VALUES = [
    *ODD_NUMBERS,
    float("nan"),
    float("inf"),
    None,
    True,
    "",
    "value",
    [],
    {"entries": {}},
]

Use = Callable[[Path], object]


def run_model(path: Path, **options: Any) -> None:
    program = nc.compile(path, cache=False, **options)
    silent = {node.name: 0.0 for node in program.graph.nodes if getattr(node, "signal", 0) is None}
    str(program.report), dict(program.run(inputs=silent, steps=STEPS).cost)


def resume(program: nc.Program, path: Path) -> None:
    with program.start() as stepper:
        stepper.restore(path)
        stepper.advance(STEPS)


def read_result(path: Path) -> None:
    result = nc.Result.load(path)
    list(result.pieces()), [result.events(name) for name in result.spikes]


def learner() -> nc.Model:
    model = nc.Model("learner")
    u = model.input("u", 2, np.linspace(0, 1, 2 * STEPS * 4).reshape(-1, 2), rate=500)
    cells = model.population("cells", 24, 2, neuron="adaptive-lif")
    weights = model.plastic("weights", cells, rule=[nc.PES(), nc.RLS()])
    model.connect(u, cells, synapse=nc.Alpha(0.005), delay=0.002)
    model.connect(u[0], weights.error, synapse=nc.Filter([1], [0.01, 1]))
    model.probe("out", weights, synapse=0.01)
    model.probe("spikes", cells.spikes)
    return model


def write_nir(path: Path) -> None:
    import nir

    rng, ones = np.random.default_rng(0), np.ones((2, 2, 2))
    nodes = [
        nir.Input(np.array([1, 4, 4])),
        nir.Conv2d((4, 4), rng.normal(size=(2, 1, 3, 3)), 1, 1, 1, 1, np.ones(2)),
        nir.SumPool2d(np.array([2, 2]), np.array([2, 2]), np.array([0, 0])),
        nir.IF(r=ones, v_threshold=ones),
        nir.Flatten({"input": np.array([2, 2, 2])}, 0),
        nir.Affine(rng.normal(size=(3, 8)), np.ones(3)),
        nir.LIF(tau=np.full(3, 0.01), r=np.ones(3), v_leak=np.zeros(3), v_threshold=np.ones(3)),
        nir.Delay(np.full(3, 0.002)),
        nir.Output(np.array([3])),
    ]
    nir.write(path, nir.NIRGraph.from_list(*nodes))


def subjects(folder: Path) -> dict[str, tuple[Path, Use]]:
    """A sound file of each kind, and what users do with it."""
    program = nc.compile(learner())
    nc.save(program, folder / "learner.h5")
    program.run(steps=STEPS, output=folder / "result.h5", checkpoint=folder / "checkpoint.h5")
    write_nir(folder / "graph.nir")
    found: dict[str, tuple[Path, Use]] = {
        "graph": (SAMPLES / "learned.h5", run_model),
        "program": (SAMPLES / "reference.h5", run_model),
        "graph-for-loihi": (SAMPLES / "graph.h5", partial(run_model, target="loihi")),
        "learner": (folder / "learner.h5", run_model),
        "image": (SAMPLES / "loihi.h5", run_model),
        "results": (folder / "result.h5", read_result),
        "nir": (folder / "graph.nir", partial(run_model, dt=0.001)),
        "learner-checkpoint": (folder / "checkpoint.h5", partial(resume, program)),
    }
    for target in ("reference", "loihi"):
        saved = nc.load(SAMPLES / f"{target}.h5")
        found[f"{target}-checkpoint"] = SAMPLES / f"{target}-checkpoint.h5", partial(resume, saved)
    return found


def damage_bytes(path: Path, rng: random.Random) -> str:
    content = bytearray(path.read_bytes())
    place, length = rng.randrange(len(content)), rng.choice([1, 1, 4, 8, 64, 512])
    # Most bytes are data, so aim at HDF5's own structures half of the time.
    if rng.random() < 0.5:
        marks = list(
            re.finditer(rng.choice([b"GCOL|OHDR", b"TREE|SNOD|HEAP|F[AH]..|OHDR"]), content)
        )
        place = min(rng.choice(marks).start() + rng.randrange(600), len(content) - 1)
    match kind := rng.choice(["noise", "noise", "noise", "zeros", "ones", "cut"]):
        case "cut":
            del content[place:]
        case _:
            filling = {"zeros": bytes(length), "ones": b"\xff" * length}
            content[place : place + length] = filling.get(kind) or rng.randbytes(length)
    path.write_bytes(content)
    return f"{kind} of {length} at {place}"


def damage_content(path: Path, rng: random.Random) -> str:
    with h5py.File(path, "r+") as file:
        names: list[str] = []
        file.visititems(lambda n, item: names.append(n) if isinstance(item, h5py.Dataset) else None)
        # A program runs from its circuit, and so that is where damage tells.
        names = [n for n in names if not ("circuit" in file and n.startswith("graph/"))]
        trees = [name for name in names if name.endswith("/tree")]
        name = rng.choices(trees, [len(file[t]) for t in trees])[0] if trees else rng.choice(names)
        values = file[name][()]
        if trees:
            whole = [json.loads(values.tobytes())]
            note = damage_tree(whole, file[name].parent, rng)
            values = np.frombuffer(json.dumps(whole[0] if whole else None).encode(), np.uint8)
        else:
            values, note = damaged_array(np.asarray(values), rng)
        del file[name]
        if values is not None:
            file[name] = values
    return f"{name}: {note}"


def places_in(tree: Any, trail: str = "") -> Iterator[tuple[Any, Any, str]]:
    for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
        if key not in ("origin", "origins", "notes"):
            if key != "fields":
                yield tree, key, f"{trail}/{key}"
            if isinstance(item, list) or (isinstance(item, dict) and "array" not in item):
                yield from places_in(item, trail if key == "fields" else f"{trail}/{key}")


def damage_tree(tree: Any, pools: h5py.Group, rng: random.Random) -> str:
    places = list(places_in(tree))
    # Each kind of field is as likely as any other, however often it occurs.
    kinds = [re.sub(r"/\d+", "", trail) for _, _, trail in places]
    counts = Counter(kinds)
    holder, key, trail = rng.choices(places, [1 / counts[kind] for kind in kinds])[0]
    old, (other_holder, other_key, _) = holder[key], rng.choice(places)
    if isinstance(old, dict) and "array" in old and (size := int(np.prod(shape := old["shape"]))):
        if rng.random() < 0.6:
            pool, index = pools[old["array"]], old["start"] + rng.randrange(size)
            pool[index] = value = odd_entry(pool[index], rng)
            return f"an entry of {trail} = {value}"
        shorter = [[n - (axis == cut) for axis, n in enumerate(shape)] for cut in range(len(shape))]
        old["shape"] = rng.choice([[], [0], [size], [size, 1], [1, size], shape[::-1], *shorter])
        return f"{trail} has shape {old['shape']}"
    alike = [h[k] for h, k, _ in places if k == key]
    choices = [
        rng.choice(ODD_VALUES),
        other_holder[other_key],
        rng.choice(alike),
        rng.choice(alike),
    ]
    if isinstance(old, int | float):
        choices += [old + 1, old - 1, -old, 2 * old, *rng.sample(ODD_NUMBERS, 3)]
    if rng.random() < 0.1:
        del holder[key]
        return f"{trail} is gone"
    holder[key] = json.loads(json.dumps(rng.choice(choices)))
    return f"{trail} = {holder[key]!r:.80}"


def odd_entry(old: Any, rng: random.Random) -> Any:
    if old.dtype.kind == "f":
        return rng.choice([np.nan, np.inf, 0.0, 1e30, 1e300, -1e300, -old])
    if old.dtype.kind == "b":
        return not old
    ends = np.iinfo(old.dtype)
    near = [int(old) + 1, int(old) - 1, 2 * int(old), -1, 0, 1000, ends.min, ends.max]
    return min(max(rng.choice(near), ends.min), ends.max)


def damaged_array(values: Any, rng: random.Random) -> tuple[Any, str]:
    if values.dtype.kind in "iuf" and values.size and rng.random() < 0.5:
        index = rng.randrange(values.size)
        values.flat[index] = odd_entry(values.flat[index], rng)
        return values, f"an entry = {values.flat[index]}"
    others = [None, "LIF", "input", b"\xff", np.zeros(0), rng.choice(ODD_NUMBERS[:9]), 1j]
    if values.dtype.kind in "iuf":
        others += [values[None], values.ravel()[1:], values.T, values.astype(float), -values]
    changed = rng.choice(others)
    return changed, f"= {changed!r:.60}"


def fuzz(seeds: range, only: list[str] | None = None) -> Iterator[tuple[str, str, Outcome]]:
    """The subject, the damage and the outcome of each case."""
    with tempfile.TemporaryDirectory() as room, warnings.catch_warnings(action="ignore"):
        for name, (sound, use) in subjects(Path(room)).items():
            if only and name not in only:
                continue
            use(sound)  # It must work undamaged, and each case then finds its kernels loaded.
            for seed in seeds:
                (path := Path(room) / f"damaged{sound.suffix}").write_bytes(sound.read_bytes())
                damage = damage_content if seed % 4 else damage_bytes
                note = damage(path, random.Random(f"{name} {seed}"))
                yield name, f"seed {seed}, {note}", confined(partial(use, path), SECONDS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100, help="for each kind of file")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--only", nargs="*", help="kinds of file")
    parser.add_argument("--all", action="store_true", help="tell of sound outcomes too")
    given = parser.parse_args()
    counts: dict[str, Counter[str]] = {}
    for name, note, outcome in fuzz(range(given.first, given.first + given.cases), given.only):
        counts.setdefault(name, Counter())[outcome.kind] += 1
        if given.all or outcome.kind not in (RESULT, REFUSED):
            print(f"{name}, {note}\n    {outcome.kind}: {outcome.text:.200}", flush=True)
    print(f"{'':<22}" + "".join(f"{kind:>9}" for kind in KINDS))
    for name, count in counts.items():
        print(f"{name:<22}" + "".join(f"{count[kind]:>9}" for kind in KINDS))
    return int(any(count.keys() - {RESULT, REFUSED} for count in counts.values()))


if __name__ == "__main__":
    raise SystemExit(main())
