"""A stand-in for Grafana Pyroscope's push service on loopback, with its default limits."""

import gzip
import http.server
import threading
import time
from collections import defaultdict
from dataclasses import dataclass


def varint(data, at):
    value = shift = 0
    while True:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
        if data[at - 1] < 128:
            return value, at


def fields(data):
    """A protocol buffer's values, by the numbers of their fields."""
    found, at = defaultdict(list), 0
    while at < len(data):
        tag, at = varint(data, at)
        value, at = varint(data, at)
        if tag & 7 == 2:
            value, at = data[at:at + value], at + value
        found[tag >> 3].append(value)
    return found


@dataclass
class Push:
    headers: dict
    labels: dict
    pprof: bytes


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.attempts.append(time.monotonic())
        status = self.server.faults.pop(0) if self.server.faults else self.take(body)
        if status == "hang":
            self.server.closing.wait()
            return
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def take(self, body):
        if self.path != "/push.v1.PusherService/Push":
            return 404
        if self.headers["Content-Type"] != "application/proto":
            return 415
        for series in map(fields, fields(body)[1]):
            labels = {pair[1][0].decode(): pair[2][0].decode() for pair in map(fields, series[1])}
            for sample in map(fields, series[2]):
                plain = gzip.decompress(sample[1][0])
                profile = fields(plain)
                is_fresh = abs(time.time() - profile[9][0] / 1e9) < 3600
                is_small = len(profile[2]) <= 16000 and len(plain) <= 2 << 20
                if not (is_fresh and is_small and {"__name__", "service_name"} <= labels.keys()):
                    return 400
                self.server.pushes.append(Push(dict(self.headers), labels, sample[1][0]))
        return 200

    def log_message(self, *_):
        pass


class Pyroscope(http.server.ThreadingHTTPServer):
    """`faults` are the answers to the first requests: statuses, or "hang"."""

    def __init__(self, *faults):
        super().__init__(("127.0.0.1", 0), Handler)
        self.faults, self.pushes, self.attempts = list(faults), [], []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever).start()

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()
