"""Small matrix products lose time to threads, and one thread gives one order of rounding."""

import scipy.linalg  # noqa: F401  The controller sees only the BLAS libraries already loaded.
from threadpoolctl import ThreadpoolController

BLAS = ThreadpoolController().select(user_api="blas")
