"""Holds the linear algebra of NumPy and SciPy to one thread.

Each brings a pool of its own, and on small matrices the two only starve each other.
"""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  Its pool has to be loaded to be found.
from threadpoolctl import ThreadpoolController

thread_pools = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[Any]:
    return thread_pools().limit(limits=1)
