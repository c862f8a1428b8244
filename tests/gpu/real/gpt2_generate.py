"""Generates text with a GPT-2 of random weights."""

import time

import torch
from transformers import GPT2Config, GPT2LMHeadModel

BATCH_SIZE, PROMPT_TOKENS, NEW_TOKENS, REQUESTS = 4, 32, 64, 4


def generate(model, new_tokens):
    prompts = torch.randint(model.config.vocab_size - 1, (BATCH_SIZE, PROMPT_TOKENS)).cuda()
    tokens = model.generate(  # blame
        prompts,
        attention_mask=torch.ones_like(prompts),
        max_new_tokens=new_tokens,
        do_sample=False,
        pad_token_id=model.config.eos_token_id,
    )
    return tokens[:, PROMPT_TOKENS:].tolist()


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = GPT2LMHeadModel(GPT2Config()).eval()

    generate(model, 4)
    start = time.perf_counter()
    count = sum(len(answer) for _ in range(REQUESTS) for answer in generate(model, NEW_TOKENS))
    print(f"tokens={count}")
    print(f"seconds={time.perf_counter() - start:.4f}")


if __name__ == "__main__":
    main()
