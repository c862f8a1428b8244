"""Steers a program that works in five phases. Phase N's kernel has N blocks, and a checkpoint follows it."""

from support.sim import eventually

PHASES = "SELECT grid_x FROM kernels WHERE end_ns > start_ns ORDER BY call_id"


def pause_for_second_phase(job):
    trace = job.trace
    job.wait_for("phase")
    trace.cuwhy("stop", trace.path)
    eventually(lambda: trace.count("windows WHERE end_ns > 0") == 1)
    job.resume()
    job.wait_for("phase")
    trace.cuwhy("start", trace.path)
    eventually(lambda: trace.count("windows") == 2)
