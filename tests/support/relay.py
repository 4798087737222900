"""A TCP relay on loopback that can be cut, to take a real server away for a while."""

import socket
import threading
from contextlib import suppress


class Relay:
    """Passes connections on to `target`. Setting `cut_at` drops everything when it is next sent."""

    def __init__(self, target):
        self.target, self.cut_at, self.refused = target, None, 0
        self.down = threading.Event()
        self._sockets = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.cut_at = None
        self.down.set()
        while self._sockets:
            _hang_up(self._sockets.pop())

    def close(self):
        self.cut()
        _hang_up(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self.down.is_set():
                    self.refused += 1
                    _hang_up(client)
                    continue
                server = socket.create_connection(("127.0.0.1", self.target))
                self._sockets += [client, server]
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink):
        with suppress(OSError, IndexError):
            while data := source.recv(65536):
                if (pattern := self.cut_at) and pattern.search(data):
                    self.cut()
                sink.sendall(data)
        _hang_up(sink)


def _hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
