"""Fine-tunes a small Llama with LoRA and Hugging Face's Trainer.

With `fixed` it runs one batch of 16 in place of four accumulated batches of 4.
"""

import random
import sys
import tempfile
import time

import torch
from peft import LoraConfig, get_peft_model
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (
    DataCollatorForLanguageModeling,
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
    Trainer,
    TrainingArguments,
    set_seed,
)

fixed = "fixed" in sys.argv[1:]
gpu = torch.cuda.is_available()
width, layers, vocab, steps = (1024, 8, 32000, 25) if gpu else (64, 2, 500, 3)
set_seed(0)

words = ["<pad>", "<unk>"] + [f"w{i}" for i in range(vocab - 2)]
backend = Tokenizer(models.WordLevel({w: i for i, w in enumerate(words)}, unk_token="<unk>"))
backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
tokenizer = PreTrainedTokenizerFast(
    tokenizer_object=backend,
    pad_token="<pad>",
    unk_token="<unk>",
    model_input_names=["input_ids", "attention_mask"],
)
body = words[2:]
texts = [" ".join(random.choices(body, k=random.randint(64, 256))) for _ in range(16 * steps)]
dataset = [dict(tokenizer(text)) for text in texts]

config = LlamaConfig(
    vocab_size=vocab,
    hidden_size=width,
    intermediate_size=width * 11 // 4,
    num_hidden_layers=layers,
    num_attention_heads=16,
    num_key_value_heads=4,
    pad_token_id=0,
    use_cache=False,
)
with torch.device("cuda" if gpu else "cpu"):
    model = LlamaForCausalLM(config)
model = get_peft_model(
    model,
    LoraConfig(
        task_type="CAUSAL_LM", r=16, lora_alpha=32, lora_dropout=0.05, target_modules=["q_proj", "v_proj"]
    ),
)

with tempfile.TemporaryDirectory() as out:
    args = TrainingArguments(
        output_dir=out,
        num_train_epochs=1,
        learning_rate=2e-4,
        bf16=gpu,
        logging_steps=10,
        per_device_train_batch_size=16 if fixed else 4,
        gradient_accumulation_steps=1 if fixed else 4,
        save_strategy="no",
        report_to="none",
    )
    trainer = Trainer(
        model=model,
        args=args,
        train_dataset=dataset,
        data_collator=DataCollatorForLanguageModeling(tokenizer, mlm=False, pad_to_multiple_of=32),
    )
    start = time.perf_counter()
    trainer.train()  # blame
    if gpu:
        torch.cuda.synchronize()
    seconds = time.perf_counter() - start
print(f"seconds={seconds:.3f}")
