"""Real servers on loopback, for the length of a test."""

import socket
import subprocess
from contextlib import ExitStack, contextmanager


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


@contextmanager
def serving(arguments, log, **options):
    with (
        open(log, "ab") as output,
        subprocess.Popen(arguments, stdout=output, stderr=output, **options) as process,
    ):
        try:
            yield process
        finally:
            process.kill()
