"""Fine-tunes a new head on a frozen backbone. It runs on a CPU, and fails as train.log shows."""

import argparse

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.backbone = nn.Sequential(nn.Linear(32, 64), nn.ReLU())
        self.head = nn.Linear(64, 1000)

    def forward(self, x):
        return self.head(self.backbone(x))


def main(args):
    data = TensorDataset(torch.randn(256, 32), torch.randint(10, (256,)))
    loader = DataLoader(data, batch_size=32, num_workers=args.workers)

    model = Classifier()
    if args.pretrained:
        model.load_state_dict(torch.load(args.pretrained))
    for parameter in model.parameters():
        parameter.requires_grad = False
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    model.head = nn.Linear(64, 10)

    scaler = torch.amp.GradScaler("cpu")
    for epoch in range(args.epochs):
        print(f"epoch {epoch}: {len(loader)} batches", flush=True)
        for inputs, labels in loader:
            optimizer.zero_grad()
            with torch.autocast("cpu"):
                loss = nn.functional.cross_entropy(model(inputs), labels)
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
        print(f"epoch {epoch}: loss {loss.item():.3f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--workers", type=int, default=16)
    parser.add_argument("--pretrained", help="a checkpoint to start from")
    main(parser.parse_args())
