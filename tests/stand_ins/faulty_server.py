"""Stand in front of the loopback port that is the argument, or without one serve the current folder, and misbehave.

The port goes to faulty.port, and each request to requests.txt. The words of faults.txt say what happens to the first,
the second, ... request for each method and path; a last word "always" repeats the one before it.

  a number   that status, and nothing else
  drop       the connection closes before the request is read to its end
  mute       the request is carried out, but the connection closes before the answer
  cut        the connection closes half way through the answer
  flip       a bit of the request's body, or else of the answer's, is changed
  fine       nothing
"""

import http.client
import sys
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tls import secure

Answer = tuple[int, list[tuple[str, str]], bytes]
attempts: Counter[tuple[str, str, str]] = Counter()


def flipped(body: bytes) -> bytes:
    return body[:-1] + bytes([body[-1] ^ 1]) if body else body


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def fault(self) -> str:
        plan = Path("faults.txt").read_text()
        words = plan.split()
        attempt = attempts[plan, self.command, self.path]
        attempts[plan, self.command, self.path] += 1
        if words[-1] == "always":
            return words[min(attempt, len(words) - 2)]
        return words[attempt] if attempt < len(words) else "fine"

    def true_answer(self, body: bytes) -> Answer:
        if len(sys.argv) == 1:
            file = Path("." + self.path)
            data = file.read_bytes() if file.is_file() else b""
            return 200 if file.is_file() else 404, [("Content-Length", str(len(data)))], data
        server = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
        server.request(self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Expect"})
        answer = server.getresponse()
        data = answer.read()
        headers = [(k, v) for k, v in answer.getheaders() if k != "Transfer-Encoding"]
        if answer.getheader("Content-Length") is None:
            headers.append(("Content-Length", str(len(data))))
        return answer.status, headers, data

    def serve(self) -> None:
        fault = self.fault()
        scheme = self.headers.get("Authorization", "anonymous").split()[0]
        with Path("requests.txt").open("a") as requests:
            requests.write(f"{self.command} {self.path} {scheme} {self.headers.get('Range', 'whole')}\n")
        self.close_connection = fault in ("drop", "mute", "cut")
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length // 2 if fault == "drop" else length)
        if fault == "drop" or len(body) < length:
            return
        if fault.isdigit():
            status, headers, data = int(fault), [("Content-Length", "0")], b""
        else:
            status, headers, data = self.true_answer(flipped(body) if fault == "flip" else body)
        if fault == "mute":
            return
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            data = flipped(data) if fault == "flip" and not body else data
            self.wfile.write(data[: len(data) // 2] if fault == "cut" else data)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve


class Server(ThreadingHTTPServer):
    request_queue_size = 128


with Server(("127.0.0.1", 0), Handler) as listener:
    secure(listener)
    Path("faulty.port").write_text(f"{listener.server_port}\n")
    listener.serve_forever()
