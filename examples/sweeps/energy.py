"""Error against estimated energy on Loihi cores, as a delay network gets more neurons.

pip install ".[cluster]"
python examples/sweeps/energy.py [FOLDER]

The same from the command line:

neurocompile sweep examples/delay.py -t loihi -p neurons=150,300,600,1200,2400,4800 --seeds 5 -o out
"""

import sys
from pathlib import Path

import neurocompile as nc

folder = sys.argv[1] if len(sys.argv) > 1 else "out.energy"
table = nc.sweep(
    Path(__file__).parents[1] / "delay.py",
    {"neurons": [150, 300, 600, 1200, 2400, 4800]},
    targets="loihi",
    seeds=5,
    folder=folder,
)
print(table.groupby("neurons")[["error", "cores", "energy"]].median())
print(f"Medians of 5 seeds. Energy is in joules per step. See {folder}/plot.png.")
