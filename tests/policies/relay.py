"""A program that passes a socket on to the CE's, which then sees an ordinary account call."""

import os
import select
import socket
import socketserver
import sys
from contextlib import suppress


class Relaying(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.socket(socket.AF_UNIX) as far:
            far.connect(target)
            other = {self.request: far, far: self.request}
            while data := (source := select.select(other, [], [])[0][0]).recv(2**16):
                other[source].sendall(data)


if __name__ == "__main__":
    address, target, uid = sys.argv[1:]
    with socketserver.ThreadingUnixStreamServer(address, Relaying) as server:
        os.setuid(int(uid))
        print(flush=True)
        server.serve_forever()
