"""A small detector in the manner of YOLOv8, whose blocks and head are full of Split and Slice."""

import torch
from torch import Tensor, nn

BINS, CLASSES, STRIDES = 8, 5, (8, 16, 32)


def convolution(source: int, width: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(source, width, kernel, stride, kernel // 2, bias=False)
    nn.init.kaiming_normal_(layer.weight)  # Or the input would fade out long before the head.
    return nn.Sequential(layer, nn.BatchNorm2d(width), nn.SiLU())


class C2f(nn.Module):
    """Halves the channels, and refines one half. Exporters treat `chunk` and `split` unlike."""

    def __init__(self, source: int, width: int, by_chunk: bool) -> None:
        super().__init__()
        self.half_width, self.by_chunk = width // 2, by_chunk
        self.enter = convolution(source, width)
        self.refine = nn.Sequential(*(convolution(width // 2, width // 2, 3) for _ in range(2)))
        self.leave = convolution(3 * width // 2, width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.enter(x)
        kept, refined = x.chunk(2, 1) if self.by_chunk else x.split([self.half_width] * 2, 1)
        return self.leave(torch.cat([kept, refined, refined + self.refine(refined)], 1))


class PyramidPooling(nn.Module):
    """SPPF: the same pooling three times over."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.enter, self.leave = convolution(width, width // 2), convolution(2 * width, width)
        self.pool = nn.MaxPool2d(5, 1, 2)

    def forward(self, x: Tensor) -> Tensor:
        levels = [self.enter(x)]
        for _ in range(3):
            levels.append(self.pool(levels[-1]))
        return self.leave(torch.cat(levels, 1))


class Head(nn.Module):
    """Predicts a distribution for each side of a box (DFL), and decodes it into pixels."""

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.predict = nn.ModuleList(nn.Conv2d(width, 4 * BINS + CLASSES, 1) for width in widths)
        self.expectation = nn.Conv2d(BINS, 1, 1, bias=False)
        self.expectation.weight.data = torch.arange(float(BINS)).view(1, BINS, 1, 1)

    def forward(self, levels: list[Tensor]) -> Tensor:
        maps = [layer(x).flatten(2) for layer, x in zip(self.predict, levels, strict=True)]
        sides, scores = torch.cat(maps, 2).split([4 * BINS, CLASSES], 1)
        batch, _, cells = sides.shape
        odds = sides.view(batch, 4, BINS, cells).transpose(1, 2).softmax(1)
        before, after = self.expectation(odds).view(batch, 4, cells).chunk(2, 1)
        grid = torch.cat([_grid(x, stride) for x, stride in zip(levels, STRIDES, strict=True)], 1)
        centres, strides = grid[:2], grid[2:]
        low, high = centres - before, centres + after
        boxes = torch.cat([(low + high) / 2, high - low], 1) * strides
        return torch.cat([boxes, scores.sigmoid()], 1)


def _grid(level: Tensor, stride: int) -> Tensor:
    """A column for each cell: x, y and the stride."""
    rows, columns = (torch.arange(length, dtype=level.dtype) + 0.5 for length in level.shape[2:])
    y, x = torch.meshgrid(rows, columns, indexing="ij")
    return torch.stack([x, y, torch.full_like(x, stride)]).flatten(1)


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(convolution(3, 4, 3, 2), convolution(4, 8, 3, 2))
        self.stages = nn.ModuleList(
            nn.Sequential(convolution(width, 2 * width, 3, 2), C2f(2 * width, 2 * width, True))
            for width in (8, 16, 32)
        )
        self.pooling = PyramidPooling(64)
        self.upsample = nn.Upsample(scale_factor=2)
        self.up_middle, self.up_fine = C2f(96, 32, False), C2f(48, 16, False)
        self.shrink_fine, self.shrink_middle = convolution(16, 16, 3, 2), convolution(32, 32, 3, 2)
        self.down_middle, self.down_coarse = C2f(48, 32, True), C2f(96, 64, False)
        self.head = Head((16, 32, 64))

    def forward(self, images: Tensor) -> Tensor:
        fine = self.stages[0](self.stem(images))
        middle = self.stages[1](fine)
        coarse = self.pooling(self.stages[2](middle))
        middle = self.up_middle(torch.cat([self.upsample(coarse), middle], 1))
        fine = self.up_fine(torch.cat([self.upsample(middle), fine], 1))
        middle = self.down_middle(torch.cat([self.shrink_fine(fine), middle], 1))
        coarse = self.down_coarse(torch.cat([self.shrink_middle(middle), coarse], 1))
        return self.head([fine, middle, coarse])
