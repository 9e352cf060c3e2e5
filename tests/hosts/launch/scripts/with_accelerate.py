import common
import torch
from accelerate import Accelerator

accelerator = Accelerator(cpu=True)
model = common.model()
optimizer = torch.optim.SGD(model.parameters(), 0.05)
model, optimizer, batches = accelerator.prepare(model, optimizer, torch.utils.data.DataLoader(common.data(), 4))
for inputs, targets in batches:
    optimizer.zero_grad()
    accelerator.backward(torch.nn.functional.mse_loss(model(inputs), targets))
    optimizer.step()
common.report(accelerator.process_index, accelerator.num_processes, model, accelerator.state.backend)
accelerator.end_training()
