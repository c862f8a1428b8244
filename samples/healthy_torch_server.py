# No fault: a server answers requests that arrive on a socket, and idles nine tenths of the time.
# Both variants do the same.
import socket
import sys
import threading
import time

import torch

if sys.argv[1:] not in (["slow"], ["fixed"]):
    sys.exit(f"usage: {sys.argv[0]} slow|fixed")
SIZE, REQUESTS = 8192, 40

weight = torch.randn(SIZE, SIZE, device="cuda", dtype=torch.bfloat16)
server, client = socket.socketpair()


def ask():
    for _ in range(REQUESTS):
        time.sleep(0.03)
        client.sendall(b"?")
        client.recv(64)
    client.close()


def answer():
    return str((weight @ weight @ weight).mean().item()).encode()


answer()
start = time.perf_counter()
threading.Thread(target=ask).start()
while server.recv(1):
    server.sendall(answer())
print(f"seconds={time.perf_counter() - start:.4f}")
