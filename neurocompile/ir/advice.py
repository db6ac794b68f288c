"""Ways out that depend on where a part was written: here, in Nengo or in NIR."""

from neurocompile.ir.values import Origin

NENGO_NODE, NIR_INPUT = "node", "Input node"  # the kinds of their origins


def way_to_set_range(origin: Origin) -> str:
    """What declares the range of an input or of a host function."""
    if origin.kind == NENGO_NODE:
        return "nc.set_range(node, (low, high))"
    if origin.kind == NIR_INPUT:
        return f"the option ranges={{{origin.name!r}: (low, high)}}"
    return "range=(low, high)"
