"""CoSTeM's layers. Equations are numbered as in its paper.

The network is parted where frames first meet, so that a frame is encoded only once.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from embryonode_plugins.video_grade.costem.sampling import LAYERS, SLOT_HOURS
from embryonode_plugins.video_grade.costem.settings import Settings
from embryonode_plugins.video_grade.grades import GRADES


def _mlp(inputs: int, hidden: int, outputs: int, dropout: float = 0) -> nn.Sequential:
    layers = nn.Linear(inputs, hidden), nn.GELU(), nn.Dropout(dropout), nn.Linear(hidden, outputs)
    return nn.Sequential(*layers)


def _attention(settings: Settings) -> nn.MultiheadAttention:
    return nn.MultiheadAttention(settings.width, settings.heads, batch_first=True)


class BypassAdapters(nn.Module):
    """An MLP for each of four backbone layers, and the sum of what they give."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, sample: Tensor, settings: Settings) -> None:
        """`sample` is some frames' tokens. Layers differ in scale, so each is standardised."""
        super().__init__()
        _, _, tokens, channels = sample.shape
        kinds = [(sample[:, :, :1], 1), (sample[:, :, 1:], tokens - 1)]
        for name, statistic in (("mean", torch.mean), ("deviation", torch.std)):
            each = [statistic(kind, (0, 2), keepdim=True).repeat(1, 1, n, 1) for kind, n in kinds]
            # Flat, because a bundle rounds large matrices to 8 bits, and these need all of theirs.
            self.register_buffer(name, torch.cat(each, dim=2).flatten() + 1e-4)
        width, self.noise = settings.width, settings.token_noise
        self.adapters = nn.ModuleList(
            _mlp(channels, width, width, settings.dropout) for _ in LAYERS
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor) -> Tensor:
        standard = ((tokens.flatten(1) - self.mean) / self.deviation).view_as(tokens)
        if self.training:  # One draw for a whole frame, so that averaging cannot undo it.
            standard.add_(torch.randn_like(standard[:, :, :1]), alpha=self.noise)
        layers = standard.unbind(1)
        adapted = [adapter(layer) for adapter, layer in zip(self.adapters, layers, strict=True)]
        summed: Tensor = self.norm(torch.stack(adapted).sum(dim=0))
        return summed


class CrossAttentiveExperts(nn.Module):
    """Each expert picks from a frame's patches (1), and a router weighs the experts (2)."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.experts = nn.Parameter(torch.randn(settings.spatial_experts, settings.width))
        self.attention = _attention(settings)
        self.router = _mlp(settings.width, settings.width, settings.spatial_experts)

    def forward(self, patches: Tensor) -> Tensor:
        picked, _ = self.attention(self.experts.expand(patches.shape[0], -1, -1), patches, patches)
        belonging = self.router(patches.mean(dim=1)).softmax(dim=1)
        mixed: Tensor = (belonging[:, :, None] * picked).sum(dim=1)
        return mixed


class FrameEncoder(nn.Module):
    """From a frame's tokens to two rows: its selected patches, and its class token."""

    def __init__(self, sample: Tensor, settings: Settings) -> None:
        super().__init__()
        self.bypass = BypassAdapters(sample, settings)
        self.experts = CrossAttentiveExperts(settings)

    def forward(self, tokens: Tensor) -> Tensor:
        adapted = self.bypass(tokens)
        return torch.stack([self.experts(adapted[:, 1:]), adapted[:, 0]], dim=1)


class _Layer(nn.Module):
    """Attention and a feed-forward network. With no frames given, the queries attend each other."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width = settings.width
        self.norm, self.attention = nn.LayerNorm(width), _attention(settings)
        self.feed = nn.Sequential(nn.LayerNorm(width), _mlp(width, 4 * width, width))

    def forward(
        self, queries: Tensor, missing: Tensor, frames: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        asking = self.norm(queries)
        keys = asking if frames is None else frames
        attended, weights = self.attention(asking, keys, keys, key_padding_mask=missing)
        queries = queries + attended
        return queries + self.feed(queries), weights


class TemporalSelection(nn.Module):
    """Temporal experts pick frames (3). Also gives each frame's share of their attention."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.experts = nn.Parameter(torch.randn(settings.temporal_experts, settings.width))
        self.layers = nn.ModuleList(_Layer(settings) for _ in range(settings.selection_layers))
        self.before, self.after = nn.LayerNorm(settings.width), nn.LayerNorm(settings.width)

    def forward(self, frames: Tensor, missing: Tensor) -> tuple[Tensor, Tensor]:
        selected, frames = self.experts.expand(frames.shape[0], -1, -1), self.before(frames)
        shares = []
        for layer in self.layers:
            selected, weights = layer(selected, missing, frames)
            shares.append(weights)
        return self.after(selected).mean(dim=1), torch.cat(shares, dim=1).mean(dim=1)

    def diversity_loss(self) -> Tensor:
        """The experts' absolute cosines, summed over all pairs (4)."""
        directions = functional.normalize(self.experts, dim=1)
        return (directions @ directions.T).abs().sum()


class TemporalTransformer(nn.Module):
    """Self-attention over the class tokens and their times, read out by a token of its own."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        # Learnt, but begun as slow waves, so that neighbouring hours start out alike.
        slots, waves = len(SLOT_HOURS), torch.logspace(0, 1, settings.width // 2)
        angles = math.pi * torch.arange(slots)[:, None] / slots * waves
        self.times = nn.Parameter(torch.cat([angles.sin(), angles.cos()], dim=1))
        self.summary = nn.Parameter(0.02 * torch.randn(1, 1, settings.width))
        self.blocks = nn.ModuleList(_Layer(settings) for _ in range(settings.transformer_blocks))
        self.norm = nn.LayerNorm(settings.width)

    def forward(self, frames: Tensor, missing: Tensor) -> Tensor:
        tokens = torch.cat([self.summary.expand(frames.shape[0], -1, -1), frames + self.times], 1)
        missing = torch.cat([torch.zeros_like(missing[:, :1]), missing], dim=1)
        for block in self.blocks:
            tokens, _ = block(tokens, missing)
        pattern: Tensor = self.norm(tokens[:, 0])
        return pattern


class RecordingGrader(nn.Module):
    """From encoded frames, zeros where one is missing, to logits and then each slot's share."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        branches, width = settings.branches, settings.width
        self.selection = TemporalSelection(settings) if "morphological" in branches else None
        self.transformer = TemporalTransformer(settings) if "morphokinetic" in branches else None
        self.classifier = _mlp(len(branches) * width, width, len(GRADES), settings.dropout)

    def forward(self, frames: Tensor) -> Tensor:
        missing = frames.abs().amax(dim=(2, 3)) == 0
        patterns, shares = [], torch.zeros_like(frames[:, :, 0, 0])
        if self.selection:
            pattern, shares = self.selection(frames[:, :, 0], missing)
            patterns.append(pattern)
        if self.transformer:
            patterns.append(self.transformer(frames[:, :, 1], missing))
        return torch.cat([self.classifier(torch.cat(patterns, dim=1)), shares], dim=1)


class CoSTeM(nn.Module):
    def __init__(self, sample: Tensor, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.frame = FrameEncoder(sample, settings)
        self.recording = RecordingGrader(settings)

    def forward(self, tokens: Tensor, slots: Tensor) -> Tensor:
        """`slots` holds positions in `tokens`. `MISSING`, being -1, picks the row of zeros."""
        frames = self.frame(tokens)
        output: Tensor = self.recording(torch.cat([frames, torch.zeros_like(frames[:1])])[slots])
        return output

    def loss(self, tokens: Tensor, slots: Tensor, grades: Tensor) -> Tensor:
        logits, settings = self(tokens, slots)[:, : len(GRADES)], self.settings
        loss = functional.cross_entropy(logits, grades, label_smoothing=settings.label_smoothing)
        if self.recording.selection:
            loss = loss + settings.diversity_weight * self.recording.selection.diversity_loss()
        return loss
