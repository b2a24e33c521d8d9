"""An HTTP proxy that delays requests and spoils replies. `servers.proxy` runs it in a process.

    python proxy.py PORT UPSTREAM_PORT DELAY SHARE SEED FAULT...

It prints its port, which others may share, and ends when its input closes.
A request for /_counts gets its counts as JSON.
"""

import asyncio
import collections
import itertools
import json
import os
import random
import re
import socket
import struct
import sys

SLOW_DOWN = b"<Error><Code>SlowDown</Code></Error>"
LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)


def whole_reply(status, body):
    return b"HTTP/1.1 %s\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body)


class Rules:
    """The seed alone decides which requests are spoiled, and the faults take turns.

    Replies come back in any order, so the places where they break have a generator of their own.
    """

    def __init__(self, port, delay, share, seed, *faults):
        self.port, self.delay, self.share = int(port), float(delay), float(share)
        self.faults = itertools.cycle(faults)
        self.requests, self.places = random.Random(int(seed)), random.Random(int(seed) + 1)
        self.counts = collections.Counter()

    def choose_fault(self):
        fault = next(self.faults) if self.requests.random() < self.share else None
        self.counts.update(["requests", fault] if fault else ["requests"])
        return fault


class Upstream(asyncio.Protocol):
    def __init__(self, client):
        self.client = client

    def data_received(self, data):
        self.client.relay(data)

    def connection_lost(self, error):
        if self.client.allowance != 0:
            self.client.transport.close()


class Client(asyncio.Protocol):
    """One connection, whose requests have no bodies and come one at a time."""

    def __init__(self, rules):
        self.rules = rules
        self.upstream = self.fault = self.connecting = None
        self.request = b""
        self.allowance = None  # the bytes of a spoiled reply that may still pass

    def connection_made(self, transport):
        self.transport = transport
        self.rules.counts["connections"] += 1

    def connection_lost(self, error):
        if self.upstream:
            self.upstream.abort()

    def pause_writing(self):
        self.upstream.pause_reading()

    def resume_writing(self):
        self.upstream.resume_reading()

    def data_received(self, data):
        self.request += data
        if not self.request.endswith(b"\r\n\r\n"):
            return
        request, self.request = self.request, b""
        if request.startswith(b"GET /_counts "):
            self.transport.write(whole_reply(b"200 OK", json.dumps(self.rules.counts).encode()))
        else:
            self.fault = self.rules.choose_fault()
            asyncio.get_running_loop().call_later(self.rules.delay, self.forward, request)

    def forward(self, request):
        if self.transport.is_closing():
            return
        if self.fault == "throttle":
            self.transport.write(whole_reply(b"503 Slow Down", SLOW_DOWN))
        elif self.upstream:
            self.upstream.write(request)
        else:
            self.connecting = asyncio.ensure_future(self.connect(request))

    async def connect(self, request):
        try:
            self.upstream, _ = await asyncio.get_running_loop().create_connection(
                lambda: Upstream(self), "127.0.0.1", self.rules.port
            )
        except OSError:
            self.transport.abort()
        else:
            self.upstream.write(request)

    def choose_allowance(self, start):
        """A quarter of the faults come before the reply's first byte, and the rest anywhere."""
        length = LENGTH.search(start)
        size = start.find(b"\r\n\r\n") + 4 + int(length[1]) if length else len(start)
        return 0 if self.rules.places.random() < 0.25 else self.rules.places.randrange(size)

    def relay(self, data):
        if self.fault:
            allowance = self.choose_allowance(data) if self.allowance is None else self.allowance
            data = data[:allowance]
            self.allowance = allowance - len(data)
        self.rules.counts["bytes"] += len(data)
        self.transport.write(data)
        if self.allowance == 0:
            self.spoil()

    def spoil(self):
        self.upstream.abort()
        if self.fault == "cut":
            self.transport.close()
        elif self.fault == "reset":
            at_once = struct.pack("ii", 1, 0)
            connection = self.transport.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, at_once)
            self.transport.abort()


async def serve(port, rules):
    loop = asyncio.get_running_loop()
    server = await loop.create_server(
        lambda: Client(rules), "127.0.0.1", port, backlog=4096, reuse_port=True
    )
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), Rules(*sys.argv[2:])))
