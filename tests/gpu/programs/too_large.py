"""Asks for more memory than is left, with PyTorch's expandable segments."""

import os

os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"
import torch  # noqa: E402

whole = torch.cuda.get_device_properties(0).total_memory
weights = torch.zeros(whole // 4, dtype=torch.uint8, device="cuda")  # blame
activations = torch.zeros(whole * 4 // 5, dtype=torch.uint8, device="cuda")
