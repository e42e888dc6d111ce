"""The webhook receiver, in a process of its own. It does no more than note which source each message names."""

import asyncio
import multiprocessing
import re
import resource
import signal
import socket
import time
from collections import Counter
from functools import partial

from tests.benchmarks.peers.workload import SOURCE_NAME

BACKLOG = 4096  # Alertmanager opens a connection for nearly every alert of a storm
TIMEOUT = 180
_LENGTH, _SOURCE = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE), re.compile(SOURCE_NAME.encode())


class _Receiver(asyncio.Protocol):
    def __init__(self, delay, note):
        self.delay, self.note, self.buffer = delay, note, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.buffer += data
        head, complete, body = self.buffer.partition(b"\r\n\r\n")
        if complete and len(body) >= int(_LENGTH.search(head)[1]):
            self.buffer = b""
            message = head.split(b" ", 2)[1].decode(), _SOURCE.search(body)[0].decode()
            if self.delay:
                asyncio.get_running_loop().call_later(self.delay, self.answer, message)
            else:
                self.answer(message)

    def answer(self, message):
        self.note(message)
        self.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


class _Ledger:
    """Asked for a number of messages, it hands over all that it has once there are that many."""

    def __init__(self, pipe):
        self.pipe, self.messages, self.last_at, self.wanted = pipe, [], 0, None

    def note(self, message):
        self.messages.append(message)
        self.last_at = time.monotonic()
        self.hand_over()

    def asked(self):
        self.wanted = self.pipe.recv()
        self.hand_over()

    def hand_over(self):
        if self.wanted is not None and len(self.messages) >= self.wanted:
            self.pipe.send((self.messages, self.last_at))
            self.messages, self.wanted = [], None


async def _serve(listener, delay, pipe):
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the harness stops it
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65536), most_files))
    loop, ledger = asyncio.get_running_loop(), _Ledger(pipe)
    loop.add_reader(pipe, ledger.asked)
    server = await loop.create_server(partial(_Receiver, delay, ledger.note), sock=listener, backlog=BACKLOG)
    await server.serve_forever()


class Sink:
    """Answers after `delay` seconds, and only then does a message count as delivered."""

    def __init__(self, delay):
        context = multiprocessing.get_context("fork")
        self.pipe, other_end = context.Pipe()
        with socket.create_server(("127.0.0.1", 0), backlog=BACKLOG) as listener:
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            self.process = context.Process(target=lambda: asyncio.run(_serve(listener, delay, other_end)), daemon=True)
            self.process.start()

    def delivered(self, results):
        """Waits for exactly one message about each, on its own channel, and gives the time of the last."""
        expected = Counter((f"/{result.channel}", result.source) for result in results)
        self.pipe.send(len(results))
        if not self.pipe.poll(TIMEOUT):
            self.pipe.send(0)
        messages, last_at = self.pipe.recv()
        missing, extra = expected - Counter(messages), Counter(messages) - expected
        assert not missing, f"{missing.total()} of {len(results)} never arrived, such as {next(iter(missing))}"
        assert not extra, f"{extra.total()} too many arrived, such as {next(iter(extra))}"
        return last_at

    def close(self):
        self.process.kill()
        self.process.join()
