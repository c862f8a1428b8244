"""Samples text from a Llama of random weights with generate().

With `fixed` it uses a static cache, which compiles to CUDA graphs.
"""

import sys
import time

import torch
from transformers import AutoModelForCausalLM, LlamaConfig, set_seed

fixed = "fixed" in sys.argv[1:]
gpu = torch.cuda.is_available()
device = "cuda" if gpu else "cpu"
width, layers, vocab, new_tokens, requests = (4096, 4, 32000, 24, 30) if gpu else (128, 2, 500, 8, 2)
set_seed(0)

config = LlamaConfig(
    vocab_size=vocab,
    hidden_size=width,
    intermediate_size=width * 7 // 2,
    num_hidden_layers=layers,
    num_attention_heads=32,
    num_key_value_heads=8,
    pad_token_id=0,
)
with torch.device(device):
    model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16 if gpu else torch.float32).eval()
options = {
    "do_sample": True,
    "temperature": 0.7,
    "top_p": 0.9,
    "max_new_tokens": new_tokens,
    "min_new_tokens": new_tokens,
}
if fixed:
    options["cache_implementation"] = "static"


def answer():
    prompt = torch.randint(3, vocab, (1, 64)).to(device)
    output = model.generate(input_ids=prompt, attention_mask=torch.ones_like(prompt), **options)  # blame
    return output[0, prompt.shape[1] :].tolist()


start = time.perf_counter()
answer()
print(f"warm-up request: {time.perf_counter() - start:.2f} s")

start = time.perf_counter()
tokens = sum(len(answer()) for _ in range(requests))
if gpu:
    torch.cuda.synchronize()
seconds = time.perf_counter() - start
print(f"{tokens / seconds:.0f} tokens/s")
print(f"seconds={seconds:.3f}")
