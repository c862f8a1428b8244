"""Trains a ResNet-18 with DDP on gloo, in two ranks that share one GPU. It starts torchrun itself."""

import os
import socket
import sys
import time

os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
if "RANK" not in os.environ:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    os.execv(
        sys.executable,
        [
            sys.executable,
            "-m",
            "torch.distributed.run",
            "--nproc-per-node=2",
            "--master-addr=127.0.0.1",
            f"--master-port={port}",
            *sys.argv,
        ],
    )

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset
from torchvision.models import resnet18

gpu = torch.cuda.is_available()
device = "cuda:0" if gpu else "cpu"
batch, steps = (128, 40) if gpu else (4, 2)
dist.init_process_group("gloo")
torch.manual_seed(0)

samples = batch * steps * dist.get_world_size()
dataset = TensorDataset(torch.randn(samples, 3, 32, 32), torch.randint(10, (samples,)))
loader = DataLoader(dataset, batch_size=batch, sampler=DistributedSampler(dataset), pin_memory=gpu)
model = DistributedDataParallel(resnet18(num_classes=10).to(device), device_ids=[0] if gpu else None)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

dist.barrier()
start = time.perf_counter()
for step, (images, labels) in enumerate(loader):
    images, labels = images.to(device, non_blocking=True), labels.to(device, non_blocking=True)
    loss = torch.nn.functional.cross_entropy(model(images), labels)
    optimizer.zero_grad()
    loss.backward()  # blame
    optimizer.step()
    if step % 10 == 0 and dist.get_rank() == 0:
        print(f"step {step}: loss {loss.item():.3f}", flush=True)
if gpu:
    torch.cuda.synchronize()
dist.barrier()
if dist.get_rank() == 0:
    print(f"seconds={time.perf_counter() - start:.3f}", flush=True)
dist.destroy_process_group()
