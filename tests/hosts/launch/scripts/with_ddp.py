import os
import sys

import common
import torch
import torch.distributed as dist

dist.init_process_group(*sys.argv[1:])
assert int(os.environ["LOCAL_RANK"]) < int(os.environ["LOCAL_WORLD_SIZE"])
model = torch.nn.parallel.DistributedDataParallel(common.model())
optimizer = torch.optim.SGD(model.parameters(), 0.05)
data = common.data()
for inputs, targets in torch.utils.data.DataLoader(data, 4, sampler=torch.utils.data.DistributedSampler(data)):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(inputs), targets).backward()
    optimizer.step()
common.report(dist.get_rank(), dist.get_world_size(), model, dist.get_backend())
dist.destroy_process_group()
