"""Ctrl-C ends work on long rows. Unheard, each of these calls would take many minutes."""

import signal
import threading

import numpy as np
import pytest

import fastscore as fs
from fastscore.system.threads import interruptibly, ordered_map

pytestmark = pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")


def interrupt_soon():
    threading.Timer(0.5, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT)).start()


def kde(sample, threads):
    return fs.crps(
        0.0, fs.KDE(sample=np.broadcast_to(sample, (48, len(sample))), bandwidth=1e-6), threads=threads
    )


def shared(sample, threads):
    return fs.crps(0.0, fs.NormalMixture(loc=sample, scale=1e-6), threads=threads)


@pytest.mark.parametrize(("call", "threads"), [(kde, 1), (kde, 2), (shared, 1)])
def test_an_interrupt_stops_every_thread(call, threads):
    sample = np.random.default_rng(0).normal(size=600_000)
    call(sample[:100], threads)  # compiles
    interrupt_soon()
    with pytest.raises(KeyboardInterrupt):
        call(sample, threads)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("fastscore")]


def test_an_interrupt_is_heard_where_waits_are_restarted():
    """Importing polars makes the system restart them."""
    stop, stopped = threading.Event(), []

    def work(_):
        return interruptibly(lambda: stopped.append(stop.wait(20)), stop.set)

    signal.siginterrupt(signal.SIGINT, False)
    interrupt_soon()
    with pytest.raises(KeyboardInterrupt):
        list(ordered_map(work, range(2), threads=2))
    assert stopped == [True, True]
