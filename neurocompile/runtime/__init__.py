"""Compiles a model to a program, and runs it.

To compile    `sources` opens a model, `compiler` runs the passes, and `memo` keeps the outcome.
              That is a `program`, with its `settings` and the `summary` that it prints.
To run        A `stepper` advances a device on the rows from a `feed`. `running` takes one to the
              end, into a `result`, with `checkpoints` and `interrupts`.
              `faint` and `quiet_data` warn of data too small for the neurons, and `refitting`
              fits a detector to each new series.
On the host   `cut` parts a circuit between a target and the reference engine, and `hosted` runs
              the parts in turn, by a `relay`. `host` cuts the host's share again for stateful
              nodes. `layers` and `costs` add up what sequence memories take on a target.
To score      `check` holds a run against its ideal.
To keep       `saving` writes a `model_file`, `nir_export` NIR, and `export` a target's project.
              `learned` puts learned weights back into the model.
"""
