"""Python that changes as fast as it can under the sampler's eyes. Usage: sampled.py SCENARIO"""

import ctypes
import gc
import os
import signal
import sys
import threading
import time

from interpreter import context, cuda, launch, start


def for_a_while(work, seconds=0.5):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(100):
            work()


# Each function's name says which one calls it.
def a():
    return a_b(), sum(a_c()), sorted((2, 1), key=a_d)


def a_b(first=1, second=2, third=3):
    return a_b_e() + first + second + third


def a_b_e():
    return 1


def a_c():
    yield a_c_f()
    yield a_c_f()


def a_c_f():
    return 2


def a_d(number):
    return a_d_g(number)


def a_d_g(number):
    return -number


def short_calls():
    start()
    for_a_while(a)


def descend(depth):
    return descend(depth - 1) if depth else for_a_while(int, 0.2)


def deep():
    start()
    descend(300)


def short_lived_code():
    """Each function gets the address of the one before it. Its line and file both have its number."""
    start()
    for number in range(1, 300):
        exec(compile("\n" * (number - 1) + "sum(range(50_000))", f"made→{number}", "exec"))


def unprompted_collection():
    start()
    kept = []
    while gc.get_stats()[-1]["collections"] < 2 and len(kept) < 300:
        kept.append([[] for _ in range(5000)])  # @allocates
    for _ in range(100):
        kept.append([[] for _ in range(5000)])  # @allocates-too


def collect(heap, done):
    while heap and not done.is_set():
        gc.collect()


def sleeps_beside_collector():
    heap, done = [[[number]] for number in range(100_000)], threading.Event()
    start()
    other = threading.Thread(target=collect, args=(heap, done))
    other.start()
    time.sleep(0.5)  # @sleeps
    done.set()
    other.join()


def works_beside_finalizer():
    """The collection lasts as long as the finalizer, which lets other threads run."""
    begun, done = threading.Event(), threading.Event()

    class Connection:
        def __del__(self):
            begun.set()
            done.wait()

    def drop_and_collect():
        cycle = Connection()
        cycle.itself = cycle
        del cycle
        gc.collect()

    start()
    gc.disable()
    threading.Thread(target=drop_and_collect).start()
    begun.wait()
    for _ in range(100):
        launch(1000)
        sum(range(200_000))
    for_a_while(a, 0.2)
    done.set()


def native_thread():
    start()
    ctypes.CDLL(sys.argv[2]).run()


def one_line():
    return sum(range(2000))


def other_line():
    return sum(range(2000))


def long_gap():
    start()
    for_a_while(lambda: one_line() + other_line(), 3)
    time.sleep(0.5)  # @rests


def gets_no_signal():
    """Prints the process's timers."""
    start()
    for_a_while(int, 0.1)
    with open("/proc/self/timers") as timers:
        print(timers.read(), end="")


def own_profiler():
    ticks = []
    signal.signal(signal.SIGPROF, lambda *_: ticks.append(None))
    signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)
    start()
    while len(ticks) < 50:
        sum(range(1000))  # @profiled
    signal.setitimer(signal.ITIMER_PROF, 0)


def use_cuda_and(work):
    cuda.cuCtxSetCurrent(context)
    cuda.cuCtxSynchronize()
    work()


def comings_and_goings():
    """Threads end and children fork, and the interpreter shuts down under threads that still run."""
    start()
    for _ in range(30):
        thread = threading.Thread(target=use_cuda_and, args=(lambda: for_a_while(a, 0.003),))
        thread.start()
        thread.join()
        child = os.fork()
        if not child:
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
    for _ in range(3):
        threading.Thread(target=use_cuda_and, args=(lambda: for_a_while(a, 1000),), daemon=True).start()
    time.sleep(0.1)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
