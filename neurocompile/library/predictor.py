"""The Learned Legendre Predictor (Furlong, Stöckel, Stewart and Eliasmith 2022)."""

from neurocompile.frontends.arguments import caller
from neurocompile.frontends.model import Model
from neurocompile.frontends.ports import Port
from neurocompile.ir.learning import LegendrePredictor
from neurocompile.ir.values import Origin
from neurocompile.library.delay import check_window


def legendre_predictor(
    model: Model,
    name: str,
    context: Port | str,
    observed: Port | str,
    *,
    window: float = 0.5,
    order: int = 10,
    rate: float = 1e-4,
    range: float | None = None,
) -> Port:
    """Learns to tell the next `window` seconds of `observed` from the neurons of `context`.

    It gives `order` Legendre coefficients for each observed dimension in turn, which
    `window_readout` turns into values that many seconds ahead. `range` promises their size.
    """
    seen = model._port(observed)
    size = seen.reader(model.dt).shape[0]
    check_window(Origin("plastic", name, caller()), window, order, size, "legendre")
    rule = LegendrePredictor(rate, window, order)
    future = model.plastic(name, context, size * order, rule=rule, pre_synapse=None, range=range)
    model.connect(seen, future.observed, synapse=None)
    return future
