"""The paper's network: stacked LSTM, multi-head attention, residual and norm (section 5.4)."""

import torch
from torch import Tensor, nn

from embryonode.sdk import Floats
from embryonode_plugins.blastocyst.days import DAYS
from embryonode_plugins.blastocyst.training.settings import Settings


class DailyNetwork(nn.Module):
    """From `days.pack` to a logit, followed by each day's share of the attention.

    A missing day is masked throughout: the LSTM carries its state over it, nothing attends to it,
    and the head sees zeros there. Without `attends` this is the paper's ablation, a plain LSTM.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self, learnt: Floats, settings: Settings, *, attends: bool = True) -> None:
        """`learnt` holds the descriptors that inputs are to be standardised by."""
        super().__init__()
        self.register_buffer("centre", torch.from_numpy(learnt.mean(axis=0)))
        self.register_buffer("spread", torch.from_numpy(learnt.std(axis=0)) + 0.05)
        self.hidden = hidden = settings.hidden
        widths = [learnt.shape[1] + 1, *[hidden] * (settings.layers - 1)]
        self.cells = nn.ModuleList(nn.LSTMCell(width, hidden) for width in widths)
        self.dropout = nn.Dropout(settings.dropout)
        self.attention = (
            nn.MultiheadAttention(hidden, settings.heads, batch_first=True) if attends else None
        )
        self.norm = nn.LayerNorm(hidden)
        self.head = nn.Linear(hidden * (len(DAYS) if attends else 1), 1)

    def forward(self, days: Tensor) -> Tensor:
        present, offsets = days[..., :1], days[..., 1:2]
        states = torch.cat([offsets, (days[..., 2:] - self.centre) / self.spread], dim=-1)
        for cell in self.cells:
            states = self._recur(cell, self.dropout(states), present > 0)
        if self.attention is None:
            summary, shares = states[:, -1], torch.zeros_like(present[..., 0])
        else:
            attended, weights = self.attention(
                states, states, states, key_padding_mask=present[..., 0] == 0
            )
            summary = (self.norm(states + self.dropout(attended)) * present).flatten(1)
            shares = (weights * present).sum(dim=1) / present.sum(dim=1)
        return torch.cat([self.head(self.dropout(summary)), shares], dim=1)

    def _recur(self, cell: nn.Module, inputs: Tensor, present: Tensor) -> Tensor:
        output = memory = inputs.new_zeros(inputs.shape[0], self.hidden)
        outputs = []
        for day in range(len(DAYS)):
            new_output, new_memory = cell(inputs[:, day], (output, memory))
            output = torch.where(present[:, day], new_output, output)
            memory = torch.where(present[:, day], new_memory, memory)
            outputs.append(output)
        return torch.stack(outputs, dim=1)
