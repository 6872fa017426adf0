"""A worker process: pickled jobs come on stdin, and their progress and outcomes leave on stdout."""

import gc
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

from tsne_cli.progress import Relay


def serve() -> None:
    # Whatever a library prints must not land among the messages.
    outbox = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # On Windows, loading OpenBLAS hangs while another thread waits on standard input
    # (numpy/numpy#24290). So the jobs' pipe gets another descriptor.
    jobs = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    # At its usual pace, the collector would mostly walk the libraries' objects.
    gc.set_threshold(200_000)
    inbox: SimpleQueue[Any] = SimpleQueue()

    sending = threading.Lock()

    def send(*message: object) -> None:
        with sending, suppress(OSError):  # With no parent left, this process is about to end.
            outbox.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
            outbox.flush()

    def listen() -> None:
        """The pipe closes when the parent ends, however it does. The signal cleans up."""
        try:
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    inbox.put(pickle.load(jobs))
        finally:
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        job, threads, debug = inbox.get()
        send("outcome", job.outcome(threads, Relay(partial(send, "progress")), debug))
        del job
