"""Make a stand-in server speak HTTPS, if the current folder has a server.pem."""

import ssl
from pathlib import Path
from socketserver import TCPServer


def secure(server: TCPServer) -> None:
    if Path("server.pem").exists():
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("server.pem")
        server.socket = context.wrap_socket(server.socket, server_side=True)
