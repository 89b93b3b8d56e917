"""Runs each piece of work in a process of its own, so that a crash is a result like any other."""

import multiprocessing
import os
from multiprocessing.connection import wait


def run_apart(work, items):
    """Yields each item, with what the work returned for it or else None, as they end."""
    context = multiprocessing.get_context("fork")
    waiting, running = list(items)[::-1], {}
    while waiting or running:
        while waiting and len(running) < len(os.sched_getaffinity(0)):
            item = waiting.pop()
            reader, writer = context.Pipe(duplex=False)
            process = context.Process(target=lambda item=item, writer=writer: writer.send(work(item)))
            process.start()
            writer.close()
            running[reader] = item, process
        for reader in wait(list(running)):
            item, process = running.pop(reader)
            try:
                result = reader.recv()
            except EOFError:
                result = None
            process.join()
            yield item, result
