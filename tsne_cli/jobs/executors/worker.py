"""A worker process: pickled jobs come on stdin, and their progress and outcomes leave on stdout."""

import gc
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue
from time import perf_counter
from typing import IO, Any

from tsne_cli.jobs.progress import Progress, Stage

RELAY_SECONDS = 0.1


class Relay(Progress):
    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__()
        self._stream, self._lock = stream, threading.Lock()

    def send(self, *message: object) -> None:
        with self._lock, suppress(OSError):  # With no parent left, this process is about to end.
            self._stream.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
            self._stream.flush()

    def begin(self, name: Stage, total: int | None) -> None:
        self._stage, self._total, self._done, self._sent = name, total, 0, perf_counter()
        self.send("progress", name, None if total is None else 0)

    def advance(self, amount: int) -> None:
        self._done += amount
        if self._total and (now := perf_counter()) > self._sent + RELAY_SECONDS:
            self._sent = now
            self.send("progress", self._stage, self._done / self._total)


def serve() -> None:
    # Whatever a library prints must not land among the messages.
    outbox = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # At its usual pace, the collector would mostly walk the libraries' objects.
    gc.set_threshold(200_000)
    inbox: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        """Stdin closes when the parent ends, however it does. The signal cleans up any output."""
        try:
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    inbox.put(pickle.load(sys.stdin.buffer))
        finally:
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        job, threads, debug = inbox.get()
        relay = Relay(outbox)
        relay.send("outcome", job.outcome(threads, relay, debug))
        del job
