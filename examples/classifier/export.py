"""Exports timm's pretrained ResNet-18 from huggingface.co. Needs torch, timm and onnx.

Usage: export.py FOLDER. Writes FOLDER/resnet18.onnx and FOLDER/labels.txt.
"""

import sys
from pathlib import Path

import timm
import torch


class Classifier(torch.nn.Module):
    """From RGB values in 0..255, laid out [1, 224, 224, 3], to the classes' probabilities."""

    def __init__(self) -> None:
        super().__init__()
        self.network = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True)
        settings = self.network.pretrained_cfg
        self.mean = 255 * torch.tensor(settings["mean"])
        self.deviation = 255 * torch.tensor(settings["std"])

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        normalised = (pixels - self.mean) / self.deviation
        return self.network(normalised.permute(0, 3, 1, 2)).softmax(-1)


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        Classifier().eval(),
        (torch.zeros(1, 224, 224, 3),),
        folder / "resnet18.onnx",
        input_names=["pixels"],
        output_names=["probabilities"],
        opset_version=17,
        dynamo=False,
    )
    classes = timm.data.ImageNetInfo()
    labels = (classes.index_to_description(index) for index in range(classes.num_classes()))
    (folder / "labels.txt").write_text("".join(f"{label}\n" for label in labels))


if __name__ == "__main__":
    main()
