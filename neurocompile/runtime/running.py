"""A whole run: a stepper taken to the end in pieces, with its output, checkpoints and Ctrl-C."""

import os
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import ceil, inf
from pathlib import Path
from time import perf_counter

from neurocompile.errors import FileError, InputError
from neurocompile.files import FilePath, require_writable
from neurocompile.ir.signals import Signal
from neurocompile.runtime.checkpoints.file import Checkpoint, Progress
from neurocompile.runtime.checkpoints.functions import require_restorable
from neurocompile.runtime.checkpoints.hidden_state import fingerprints
from neurocompile.runtime.interrupts import Brake, Interrupted
from neurocompile.runtime.result import Result, sinks
from neurocompile.runtime.result.formats import WRITERS
from neurocompile.runtime.stepper import Stepper

# A run is cut into pieces of about this many seconds of work, between which it can be stopped.
PIECE_TIME = 0.1
# With thousands of probes even the quickest piece is slow, and longer ones spread that cost.
LONG_PIECE_TIME = 0.3
CHECKPOINT_EVERY = 60.0  # seconds of work
MOST_UNSPILLED = 2**22  # bytes


@dataclass(frozen=True)
class Keeping:
    """What a run leaves on disk. See `Program.run`."""

    output: FilePath | None = None
    checkpoint: FilePath | None = None
    every: float = CHECKPOINT_EVERY
    resume: bool = False
    spill: bool = False

    def check(self) -> None:
        """Refuse what cannot work, before any time is spent."""
        for name, path in (("output", self.output), ("checkpoint", self.checkpoint)):
            if not isinstance(path, str | os.PathLike | None):
                raise InputError(f"{name} is {path!r}.\nPass a path.")
        if not (isinstance(self.every, int | float) and self.every >= 0):
            raise InputError(f"the time between checkpoints is {self.every!r}.\nGive seconds.")
        if self.output is not None:
            require_writable(self.output, WRITERS)
        if self.checkpoint is not None:
            self._check_checkpoint(Path(self.checkpoint))
        elif self.resume:
            raise InputError("there is no checkpoint to resume from.\nName one.")

    def _check_checkpoint(self, path: Path) -> None:
        require_writable(path)
        if self.output is not None and Path(self.output).resolve() == path.resolve():
            raise FileError(f"cannot write '{path}': the output goes there.\nChoose another path.")
        if self.resume or path.exists():
            progress = Checkpoint.read(path).progress
            if progress and not progress.is_finished and not self.resume:
                raise FileError(
                    f"'{path}' is the checkpoint of a run that has not finished.\n"
                    "Go on with --resume or resume=True, or delete it to start afresh."
                )

    @property
    def suffix(self) -> str:
        return Path(self.output or "").suffix.lower()

    @property
    def recording(self) -> Path | None:
        """The HDF5 file that holds the probes under a name, for a resumed run to find them."""
        if self.output is not None and self.suffix == ".h5":
            return Path(self.output).resolve()
        return None if self.checkpoint is None else Path(f"{self.checkpoint}.probes.h5").resolve()

    def sink(self, blank: Result, steps: int, run: str) -> sinks.Sink:
        output = None if self.output is None else Path(self.output).resolve()
        is_large = steps * sum(sinks.row_bytes(blank).values()) > MOST_UNSPILLED
        sink: sinks.Sink
        if self.recording:
            sink = sinks.InHdf5(blank, steps, self.recording, run)
        elif is_large and (output or self.spill):
            sink = sinks.InTemporaryFile(blank, steps, output and output.parent)
        else:
            sink = sinks.InMemory(blank, steps)
        return sinks.AlsoCsv(sink, blank, output) if output and self.suffix == ".csv" else sink


class Running:
    def __init__(self, stepper: Stepper, total: int, keeping: Keeping) -> None:
        self._stepper, self._total, self._keeping = stepper, total, keeping
        self._name = secrets.token_hex(8)
        self._is_worth_keeping = keeping.checkpoint is not None
        if keeping.checkpoint is not None:
            require_restorable(stepper.circuit)
            self._fresh = fingerprints(stepper.circuit)
        earlier = self._resume() if keeping.resume else None
        self._earlier = stepper.blank() if earlier is None else earlier
        blank = replace(stepper.blank(), first_step=self._earlier.first_step)
        self._sink = keeping.sink(blank, total - blank.first_step, self._name)

    def _resume(self) -> Result | None:
        """Restore the stepper, and find the probes that lead up to its step."""
        path, recording = self._keeping.checkpoint, self._keeping.recording
        assert path is not None and recording is not None
        checkpoint = Checkpoint.read(path)
        self._stepper.restore(checkpoint)
        if self._stepper.step > self._total:
            raise InputError(
                f"'{path}' is at t = {self._stepper.time:g} s, past the end of this run.\n"
                "Give the length of the whole run, from time zero."
            )
        if checkpoint.progress is None:
            return None
        require_restorable(self._stepper.circuit, checkpoint.progress.changed)
        self._name = checkpoint.progress.run
        earlier = sinks.recorded_by(self._name, recording, self._stepper.step)
        if (
            earlier is None
            and self._stepper.step
            and checkpoint.progress.recording == recording.name
        ):
            raise FileError(
                f"'{recording}' no longer holds the probes up to t = {self._stepper.time:g} s.\n"
                "Put it back, or name a new .h5 output, which gets the rest of the run."
            )
        return earlier

    def to_the_end(
        self, signals: Mapping[str, Signal], progress: Callable[[int, int], None] | None
    ) -> Result:
        try:
            for piece in self._earlier.pieces():
                self._sink.append(piece)
            with Brake() as brake:
                self._secure()
                try:
                    self._advance(signals, progress, brake)
                    was_stopped = False
                except KeyboardInterrupt:
                    was_stopped = True
                result = self._finish()
        except BaseException:
            self._sink.abandon(self._is_worth_keeping)
            raise
        if was_stopped or brake.is_pulled:
            raise Interrupted(result)
        return result

    def _advance(
        self,
        signals: Mapping[str, Signal],
        progress: Callable[[int, int], None] | None,
        brake: Brake,
    ) -> None:
        stepper, length, quickest, secured = self._stepper, 4, inf, perf_counter()
        while stepper.step < self._total and not brake.is_pulled:
            began = perf_counter()
            with brake.piece():
                piece = stepper.advance(min(length, self._total - stepper.step), signals)
            self._sink.append(piece)
            took = perf_counter() - began
            quickest = min(quickest, took)
            aim = max(PIECE_TIME, min(10 * quickest, LONG_PIECE_TIME))
            length = min(ceil(length * min(aim / took, 16)), stepper.longest_piece)
            if perf_counter() - secured >= self._keeping.every:
                self._secure()
                secured, self._is_worth_keeping = perf_counter(), True
            if progress:
                progress(stepper.step, self._total)

    def _secure(self, is_finished: bool = False) -> None:
        """The probes go first, so that they never end before the checkpoint does."""
        self._sink.secure()
        if self._keeping.checkpoint is not None and (recording := self._keeping.recording):
            now = fingerprints(self._stepper.circuit)
            changed = tuple(name for name in now if now[name] != self._fresh.get(name))
            progress = Progress(self._name, is_finished, recording.name, changed)
            replace(self._stepper.checkpoint(), progress=progress).write(self._keeping.checkpoint)

    def _finish(self) -> Result:
        keeping, stepper = self._keeping, self._stepper
        # After a piece that was given up there is no state, and the last checkpoint stands.
        if keeping.checkpoint is not None and stepper.is_running:
            self._secure(is_finished=stepper.step == self._total)
        result = self._sink.finish()
        if keeping.output is not None and keeping.suffix == ".npz":
            result.save(keeping.output)
        return replace(result, meter=stepper.meter()) if stepper.is_running else result
