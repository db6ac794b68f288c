"""Compiles a model to a program, and runs it.

To compile    `sources` opens a model, `compiler` runs the passes, and `memo` keeps the outcome.
              That is a `program`, with its `settings` and the `summary` that it prints.
To run        A `stepper` advances a device on the rows from a `feed`. `running` takes one to the
              end, into a `result`, with `checkpoints` and `interrupts`.
On the host   `cut` parts a circuit between a target and the reference engine. The other modules
              that speak of the host run those parts in turn.
To score      `check` holds a run against its ideal.
To keep       `saving` writes a `model_file`, `nir_export` NIR, and `export` a target's project.
              `learned` puts learned weights back into the model.
"""
