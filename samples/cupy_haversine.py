# Fault: distances on a sphere are written as array arithmetic, with one kernel for each operation.
# Fix: one ElementwiseKernel has the whole formula.
import math
import time

import cupy as cp
from common import parse_slow

slow = parse_slow()
POINTS, DEPOTS, DIAMETER_KM = 32_000_000, 300, 12742.0
latitude = cp.linspace(0.6, 1.0, POINTS, dtype=cp.float32)
longitude = cp.linspace(-0.2, 0.5, POINTS, dtype=cp.float32)
nearest = cp.full(POINTS, DIAMETER_KM, dtype=cp.float32)

closer = cp.ElementwiseKernel(
    "float32 lat, float32 lon, float32 lat0, float32 lon0, float32 cos0, float32 diameter, float32 before",
    "float32 after",
    """
    float north = sinf((lat - lat0) * 0.5f), east = sinf((lon - lon0) * 0.5f);
    after = fminf(before, diameter * asinf(sqrtf(north * north + cosf(lat) * cos0 * east * east)));
    """,
    "closer_depot",
)


def visit_stepwise(lat0: float, lon0: float) -> None:
    north = cp.square(cp.sin((latitude - lat0) * 0.5))  # blame
    east = cp.square(cp.sin((longitude - lon0) * 0.5))  # blame
    haversine = north + cp.cos(latitude) * math.cos(lat0) * east  # blame
    cp.minimum(nearest, DIAMETER_KM * cp.arcsin(cp.sqrt(haversine)), out=nearest)  # blame


def visit_fused(lat0: float, lon0: float) -> None:
    scalars = [cp.float32(value) for value in (lat0, lon0, math.cos(lat0), DIAMETER_KM)]
    closer(latitude, longitude, *scalars, nearest, nearest)


def survey(depots: int) -> None:
    visit = visit_stepwise if slow else visit_fused
    for depot in range(depots):
        visit(0.6 + 0.4 * depot / DEPOTS, -0.19 + 0.7 * depot / DEPOTS)
    cp.cuda.Device().synchronize()


survey(3)
begin = time.perf_counter()
survey(DEPOTS)
seconds = time.perf_counter() - begin
print(f"middle point {float(nearest[POINTS // 2]):.1f} km\nseconds={seconds:.4f}")
