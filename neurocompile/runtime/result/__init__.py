"""What a run records: `nc.Result`, its file formats, and where the rows go during the run."""

from neurocompile.runtime.result.result import Result

__all__ = ["Result"]
