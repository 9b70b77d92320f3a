"""The paper's algorithm as one would first write it: one person at a time, and every p x p template built."""

import numpy as np
import torch
from torch import nn


def network(weights, person, *last):
    first, second = (nn.Linear(*weights[name].shape[1:]) for name in ("w1", "w2"))
    for layer, number in ((first, 1), (second, 2)):
        layer.weight.data = torch.tensor(weights[f"w{number}"][person].T.copy())
        layer.bias.data = torch.tensor(weights[f"b{number}"][person, 0])
    return nn.Sequential(first, nn.Tanh(), second, *last)


def train(samples, start, person, epochs=50, rate=0.01):
    generator, discriminator = network(start.generators, person, nn.Tanh()), network(start.discriminators, person)
    generating, judging = (torch.optim.SGD(one.parameters(), rate) for one in (generator, discriminator))
    inputs, key = torch.tensor(samples[person], dtype=torch.float32), torch.tensor(start.keys[person])
    real, loss = torch.ones(len(inputs), 1), nn.BCEWithLogitsLoss()
    for _ in range(epochs):
        fakes = generator(inputs)
        judging.zero_grad()
        (loss(discriminator(key), real[0]) + loss(discriminator(fakes.detach()), 1 - real)).backward()
        judging.step()
        generating.zero_grad()
        loss(discriminator(fakes), real).backward()
        generating.step()
    return generator.double().requires_grad_(False)


def templates(generator, vectors, o):
    outputs = generator(torch.tensor(vectors)).numpy()
    return vectors.reshape(len(vectors), -1, o) @ outputs.reshape(len(vectors), o, -1)


def distances(generator, samples, probes, o):
    return np.linalg.norm(templates(generator, probes, o) - templates(generator, samples.mean(0)[None], o), axis=(1, 2))
