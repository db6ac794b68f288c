"""The Loihi target: integer cores, run on an emulator.

A circuit goes this way, and `target` ties the steps together:

    traits      what the core passes know of the chip
    passes      rates, inhibition, adaptation, learned_ranges, alignment
    lowering    to a `network` of integers, by way of scales, inputs, relay, smoother, learner
    mapping     to a `board` of cores, by way of wiring, splitting, packing, placement, assembly
    image       the board, with the host's coding and decoding; this is what a file holds
    device      a running image, on `fast_engine` or on nengo-loihi's `emulator`

`limits` has the chip's numbers, and `layer` the circuits of a sequence memory.
"""
