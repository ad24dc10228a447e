"""SciPy's CSR array as a composite. A class has one name, so tests share this one."""

from scipy.sparse import csr_array

import extgen


def register_csr():
    extgen.register_composite(
        csr_array,
        lambda matrix: ([matrix.data, matrix.indices, matrix.indptr], matrix.shape),
        lambda shape, leaves: csr_array(tuple(leaves), shape=shape),
        name="scipy.csr_array",
    )
