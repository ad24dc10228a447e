import ml_dtypes
import numpy as np
import pytest


@pytest.fixture(autouse=True)
def unchanged_dtypes():
    """Keep a pickle that another NumPy wrote from changing the tests that follow.

    NumPy unpickles a dtype of ml_dtypes into the one shared object. Its flags differ
    between versions, and so then does its hash, by which `finfo` finds it.
    """
    types = [each for each in vars(ml_dtypes).values() if isinstance(each, type)]
    dtypes = [np.dtype(each) for each in types if issubclass(each, np.generic)]
    states = [(dtype, dtype.__reduce__()[2]) for dtype in dtypes]
    yield
    for dtype, state in states:
        dtype.__setstate__(state)
