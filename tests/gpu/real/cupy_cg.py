"""Solves a 2D Poisson problem for several sources with the sparse conjugate gradients of cupyx.scipy."""

import time

import cupy
import numpy as np
import scipy.sparse

gpu = cupy.is_available()
if gpu:
    from cupyx.scipy.sparse import csr_matrix
    from cupyx.scipy.sparse.linalg import cg
else:
    from scipy.sparse import csr_matrix
    from scipy.sparse.linalg import cg
xp = cupy if gpu else np
side, sources = (512, 6) if gpu else (32, 2)

line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
laplacian = csr_matrix(scipy.sparse.csr_matrix(scipy.sparse.kronsum(line, line)))
rng = np.random.default_rng(0)
charges = [rng.standard_normal(side * side) for _ in range(sources)]

start = time.perf_counter()
potentials = []
for charge in charges:
    b = xp.asarray(charge)
    x, info = cg(laplacian, b, rtol=1e-6, maxiter=2000)  # blame
    print(f"info {info}, residual {float(xp.linalg.norm(laplacian @ x - b) / xp.linalg.norm(b)):.1e}")
    potentials.append(cupy.asnumpy(x) if gpu else x)
if gpu:
    cupy.cuda.Device().synchronize()
print(f"seconds={time.perf_counter() - start:.3f}")
