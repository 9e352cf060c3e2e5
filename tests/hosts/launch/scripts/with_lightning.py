import common
import lightning
import torch


class Regression(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.model = common.model()

    def training_step(self, batch):
        return torch.nn.functional.mse_loss(self.model(batch[0]), batch[1])

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.05)


model, quiet = Regression(), {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
trainer = lightning.Trainer(accelerator="cpu", strategy="ddp", devices=2, num_nodes=2, max_epochs=1, **quiet)
trainer.fit(model, torch.utils.data.DataLoader(common.data(), 4))
common.report(trainer.global_rank, trainer.world_size, model, torch.distributed.get_backend())
