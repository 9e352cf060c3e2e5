import common
import horovod.torch as hvd
import torch

hvd.init()
model, data = common.model(), common.data()
hvd.broadcast_parameters(model.state_dict(), root_rank=0)
optimizer = hvd.DistributedOptimizer(torch.optim.SGD(model.parameters(), 0.05), model.named_parameters())
sampler = torch.utils.data.DistributedSampler(data, hvd.size(), hvd.rank())
for inputs, targets in torch.utils.data.DataLoader(data, 4, sampler=sampler):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(inputs), targets).backward()
    optimizer.step()
common.report(hvd.rank(), hvd.size(), model, "mpi")
