from dataclasses import fields, replace

import numpy as np
import pytest

from neurocompile.errors import TargetError
from neurocompile_loihi.board import (
    POP16,
    POP32,
    Axons,
    CompartmentColumns,
    Core,
    Group,
    Routes,
    Rows,
    Tables,
)
from neurocompile_loihi.ragged import starts_of
from neurocompile_loihi.validator import validate
from tests.loihi.boards import small_board

RECORDS = ("columns", "tables", "axons", "rows", "routes")
ARRAYS = [(name, field.name) for name in RECORDS for field in fields(getattr(small_board(), name))]
A, B = r"core 0 \(population 'a'\): ", r"core 1 \(lti 'b'\): "


def with_array(board, record, field, array):
    return replace(board, **{record: replace(getattr(board, record), **{field: array})})


def with_value(path, index, value):
    board, (record, field) = small_board(), path.split(".")
    getattr(getattr(board, record), field)[index] = value
    return board


def one_core(
    size=40, tables=1, axons=1, length=1, routes=0, pop_type=0, atoms=1, profiles=1, vths=1
):
    """A core with so many tables of so many dense rows, and routes from its first compartment."""
    member, table = np.arange(size), np.arange(tables)
    same, rows = np.ones(tables, int), np.arange(tables * axons)
    starts = starts_of(axons * same)
    target = np.tile(np.arange(length), len(rows) * atoms)
    return replace(
        small_board(),
        groups=(Group("a", "population 'a'", "neurons", size),),
        spike_sources=(),
        cores=(Core(size, 0, 511, 0, 0, 0),),
        columns=CompartmentColumns(
            0 * member,
            member,
            0 * member,
            64 + 64 * (member % vths),
            member % profiles,
            0 * member,
            1 + 0 * member,
        ),
        tables=Tables(
            0 * same, table, same > 0, 10 * same, pop_type * same, atoms * same, starts, starts
        ),
        axons=Axons(rows, 0 * rows),
        rows=Rows(starts_of(np.full(len(rows), length * atoms)), target, 0 * target),
        routes=Routes(starts_of(routes * (member == 0)), *np.zeros((2, routes), int)),
    )


def test_load_is_counted():
    load = small_board().load._asdict()
    assert {resource: used.tolist() for resource, used in load.items()} == {
        "compartments": [3, 8],
        "input_axons": [2, 2],
        "output_slots": [3, 2],
        "synapse_bits": [128, 128],
        "compartment_profiles": [1, 1],
        "vth_profiles": [1, 1],
        "synapse_formats": [2, 1],
    }


@pytest.mark.parametrize(
    ("option", "most", "others", "message"),
    [
        ("size", 1024, {}, "needs 1,025 compartments"),
        ("axons", 4096, {}, "needs 4,097 input axons"),
        ("routes", 4096, {}, "needs 4,097 output slots"),
        ("routes", 2048, {"pop_type": POP32}, "needs 4,098 output slots"),
        ("axons", 2048, {"size": 62, "length": 62}, "needs 1,049,088 synapse bits"),
        ("profiles", 32, {}, "needs 33 compartment profiles"),
        ("vths", 8, {}, "needs 9 vth profiles"),
        ("tables", 7, {}, "needs 8 synapse formats"),
        ("axons", 1024, {"pop_type": POP16}, "pop16 axon count 1025"),
        ("atoms", 32, {"pop_type": POP16}, "an axon cannot have 33 atoms"),
    ],
)
def test_a_core_may_be_full_but_no_more(option, most, others, message):
    validate(one_core(**{option: most}, **others))
    with pytest.raises(TargetError, match=A + message):
        validate(one_core(**{option: most + 1}, **others))


@pytest.mark.parametrize(
    ("path", "index", "legal", "illegal", "message"),
    [
        ("columns.vth", 4, 128, 77, B + "vth 77"),
        ("columns.vth", 0, 64, 0, A + "vth 0"),
        ("columns.vth", 0, 2**23 - 64, 2**23, A + "vth"),
        ("columns.bias", 4, -524160, -524288, B + "bias -524288"),
        ("columns.bias", 4, 4098, 4097, B + "bias 4097"),
        ("columns.decay_u", 0, 4095, 4096, A + "decay_u"),
        ("columns.decay_v", 0, 0, -1, A + "decay_v"),
        ("columns.refract_delay", 0, 1, 0, A + "refract_delay"),
        ("columns.refract_delay", 0, 63, 64, A + "refract_delay"),
        ("columns.member", 0, 0, 1, "damaged in its groups"),
        ("tables.exponent", 1, 7, 8, B + "exponent 8"),
        ("tables.exponent", 1, -1, -2, B + "exponent -2"),
        ("tables.index_bits", 1, 12, 5, B + "the chip has no index width of 5"),
        ("tables.index_bits", 1, 6, 0, B + "target 2 does not fit its index bits"),
        ("tables.pop_type", 1, 32, 8, B + "the chip has no population type of 8"),
        ("tables.atoms", 0, 1, 2, A + "an axon cannot have 2 atoms"),
        ("tables.atoms", 2, 2, 3, B + "a row of 2 synapses does not divide"),
        ("rows.mantissa", 2, -254, -256, B + "weight mantissa -256"),
        ("rows.mantissa", 0, 2, 3, A + "weight mantissa 3"),
        ("rows.target", 1, 1, 2, A + "a dense row jumps"),
        ("rows.target", 4, 1, 0, B + "a row has target 0 twice"),
        ("rows.target", 4, 7, 8, B + "an axon reaches compartment 8"),
        ("axons.row", 2, 2, 1, B + "an axon reads row 1"),
        ("axons.base", 0, 0, 1, A + "only a population axon"),
        ("axons.base", 2, 0, 2, B + "pop16 base 2"),
        ("axons.base", 3, 2, 3, A + "an axon reaches compartment 3"),
        ("axons.base", 3, 2, 256, A + "base 256"),
        ("routes.axon", 4, 3, 4, r"the host \(input 'x'\): output axon 4"),
        ("routes.atom", 2, 0, 2, A + "its axon has no atom 2"),
    ],
)
def test_values_must_fit_their_fields(path, index, legal, illegal, message):
    validate(with_value(path, index, legal))
    with pytest.raises(TargetError, match=message):
        validate(with_value(path, index, illegal))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vmin": -2}, B + "the chip has no vmin"),
        ({"vmax": 1023}, B + "the chip has no vmax"),
        ({"chip": -1}, B + "there is no chip"),
        ({"x": 8}, B + "tile x"),
        ({"y": 4}, B + "tile y"),
        ({"size": 9}, "damaged"),
        ({"size": "8"}, "damaged"),
    ],
)
def test_core_settings_must_be_legal(change, message):
    board = small_board()
    with pytest.raises(TargetError, match=message):
        validate(replace(board, cores=(board.cores[0], replace(board.cores[1], **change))))


def test_a_tile_holds_four_cores():
    def on_one_tile(count):
        return replace(one_core(size=count), cores=(Core(1, 0, 511, 0, 3, 3),) * count)

    validate(on_one_tile(4))
    with pytest.raises(TargetError, match="5 cores are on its tile"):
        validate(on_one_tile(5))


@pytest.mark.parametrize(("record", "field"), ARRAYS)
def test_damage_to_any_array_is_caught(record, field):
    array = getattr(getattr(small_board(), record), field)
    damaged = [array[:-1], array[:0], array[:, None], array.astype(float), array.tolist()]
    for wild in (-(2**40), 2**40, 2**63 - 1):
        damaged += [np.where(np.arange(len(array)) == i, wild, array) for i in range(len(array))]
    for each in damaged:
        with pytest.raises(TargetError):
            validate(with_array(small_board(), record, field, each))
