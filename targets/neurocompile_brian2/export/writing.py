"""Pieces of Python source, laid out as a person would."""

import textwrap

from neurocompile_brian2.export.names import printable

WIDTH = 96  # of a line in the body of a function


def quantity(value: float, unit: str | None = None) -> str:
    """Python that gives exactly this number."""
    if unit == "second" and (short := float(f"{1000 * value:.12g}")) * 0.001 == value:
        value, unit = short, "ms"
    return with_unit(repr(value).removesuffix(".0").replace("inf", "np.inf"), unit)


def with_unit(expression: str, unit: str | None) -> str:
    return expression if unit in (None, "1") else f"{expression} * b2.{unit}"


def quoted(code: str) -> str:
    return f'"""\n{code}"""' if "\n" in code else f'"{code}"'


def comment(text: str) -> list[str]:
    lines = (textwrap.wrap(printable(line), WIDTH - 2) for line in text.split("\n"))
    return [f"# {line}" for wrapped in lines for line in wrapped]


def call(function: str, *arguments: str, remark: str = "") -> list[str]:
    """On one line if it fits, or on three, or else with a line for each argument."""
    joined, remark = ", ".join(arguments), remark and f"  # {remark}"
    if "\n" not in joined and len(line := f"{function}({joined}){remark}") <= WIDTH:
        return [line]
    is_short = "\n" not in joined and len(joined) + 4 <= WIDTH
    lines = [joined] if is_short else "".join(f"{each},\n" for each in arguments).splitlines()
    return [f"{function}({remark}", *(f"    {line}" for line in lines), ")"]
