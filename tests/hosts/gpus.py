"""A stand-in for nvidia-smi, which answers the two queries that the collection makes. There is no GPU behind it."""

MODELS = {"A100": "NVIDIA A100-SXM4-80GB, 8.0", "H100": "NVIDIA H100 80GB HBM3, 9.0"}


def script(*models, driver="580.95.05", held=None, used=4):
    rows = [f"{index}, GPU-{index}, {MODELS[model]}, {driver}, {used}" for index, model in enumerate(models)]
    holders = "" if held is None else f"GPU-{held}, 4242, python"
    return f'#!/bin/sh\ncase $1 in --query-gpu=*) echo "{chr(10).join(rows)}" ;; *) echo "{holders}" ;; esac\n'


def pretend(fleet, host, *models, **state):
    fleet.root(host, "install /dev/stdin /usr/bin/nvidia-smi", stdin=script(*models, **state).encode())
