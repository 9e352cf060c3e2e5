import tempfile

import common
import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

options = {"max_steps": 4, "per_device_train_batch_size": 2, "report_to": [], "disable_tqdm": True, "use_cpu": True}
arguments = TrainingArguments(tempfile.mkdtemp(), save_strategy="no", **options)
common.model()  # for its seed
model = GPT2LMHeadModel(GPT2Config(n_layer=1, n_head=2, n_embd=16, vocab_size=100, bos_token_id=0, eos_token_id=0))
data = [{"input_ids": text, "labels": text} for text in torch.randint(0, 100, (64, 8))]
Trainer(model, arguments, train_dataset=data).train()
common.report(arguments.process_index, arguments.world_size, model, torch.distributed.get_backend())
