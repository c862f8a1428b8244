# Forks DataLoader workers after CUDA has started (two epochs, 16 kernels) while two
# spawned children use CUDA themselves (10 kernels each). One warm-up kernel: 37 in all.
import multiprocessing as mp

import torch
from torch.cuda.jiterator import _create_jit_fn
from torch.utils.data import DataLoader

marker = _create_jit_fn("template <typename T> T marker(T x) { return x + T(1); }")


def child(rank, pipe):
    x = torch.full((64,), float(rank), device="cuda")
    for _ in range(10):
        x = marker(x)
    pipe.send(x.sum().item())


if __name__ == "__main__":
    print("warm-up", marker(torch.zeros(64, device="cuda")).sum().item(), flush=True)
    spawn = mp.get_context("spawn")
    children = []
    for rank in range(2):
        reader, writer = spawn.Pipe(duplex=False)
        process = spawn.Process(target=child, args=(rank, writer))
        process.start()
        writer.close()
        children.append((process, reader))
    # Batches travel as plain lists, so the workers need nothing but pipes.
    loader = DataLoader(
        range(512), batch_size=64, num_workers=3, collate_fn=list, multiprocessing_context="fork", timeout=15
    )
    for epoch in range(2):
        sums = [
            marker(torch.tensor(batch, dtype=torch.float32, device="cuda")).sum().item() for batch in loader
        ]
        print("epoch", epoch, sums, flush=True)
    for process, reader in children:
        result = reader.recv()
        process.join()
        print("child", result, "exit", process.exitcode)
