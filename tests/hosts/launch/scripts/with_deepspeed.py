import common
import deepspeed
import torch

model = common.model()
engine, __, batches, __ = deepspeed.initialize(
    model=model,
    optimizer=torch.optim.SGD(model.parameters(), 0.05),
    training_data=common.data(),
    config={"train_micro_batch_size_per_gpu": 4},
)
for inputs, targets in batches:
    engine.backward(torch.nn.functional.mse_loss(engine(inputs), targets))
    engine.step()
common.report(engine.global_rank, engine.world_size, model, torch.distributed.get_backend())
