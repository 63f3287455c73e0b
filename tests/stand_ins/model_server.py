"""Serve the current folder on a loopback port, which goes to port.txt, and list each request in requests.txt.

Below /moved/ it redirects to the rest of the path; below /cut/ and /huge/ it misbehaves.
"""

import contextlib
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from tls import secure


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        with Path("requests.txt").open("a") as requests:
            print(self.path, file=requests)
        if self.path.startswith("/moved/"):
            self.send_response(302)
            self.send_header("Location", self.path.removeprefix("/moved"))
            self.send_header("Content-Length", "0")
            self.end_headers()
        elif self.path.startswith(("/cut/", "/huge/")):
            self.send_response(200)
            self.send_header("Content-Length", str(20 << 20))
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(bytes(100 if self.path.startswith("/cut/") else 20 << 20))
        else:
            super().do_GET()


with HTTPServer(("127.0.0.1", 0), Handler) as server:
    secure(server)
    Path("port.txt").write_text(f"{server.server_port}\n")
    server.serve_forever()
