"""A SOCKS5 proxy whose every connection ends, under TLS, at one plain server on loopback."""

import contextlib
import select
import socket
import socketserver
import ssl
import sys

certificate, key, port = sys.argv[1:]
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(certificate, key)


class Tunnel(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.recv(512)
        self.request.sendall(b"\x05\x00")
        assert b"models.test" in self.request.recv(512)
        self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
        with contextlib.suppress(OSError):
            client = tls.wrap_socket(self.request, server_side=True)
            server = socket.create_connection(("127.0.0.1", int(port)))
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                (server if source is client else client).sendall(data)


proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel)
print(proxy.server_address[1], flush=True)
proxy.serve_forever()
