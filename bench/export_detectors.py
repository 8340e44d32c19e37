"""Exports YOLO11 with NMS, SSDlite and Faster R-CNN, with free sizes, for free_models.py.

Their weights are seeded and random, and scaled so that there are detections. It needs torchvision
and ultralytics.
"""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torchvision.models import detection
from ultralytics import YOLO


def calibrate(model: Any, run: Callable[[], object]) -> None:
    """Takes the statistics of one batch. Without them random weights make all scores tie."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    model.train()
    with torch.no_grad():
        run()
    model.eval()


def export_yolo(path: Path) -> None:
    yolo: Any = YOLO("yolo11n.yaml")
    calibrate(yolo.model, lambda: yolo.model(torch.rand(4, 3, 128, 128)))

    def keep_scores_below_one(layer: Any, _inputs: object, logits: Any) -> None:
        layer.weight.data *= 5 / (logits - layer.bias[:, None, None]).abs().max()
        layer.bias.data[:] = -2

    classifiers = [branch[-1] for branch in yolo.model.model[-1].cv3]
    hooks = [layer.register_forward_hook(keep_scores_below_one) for layer in classifiers]
    with torch.no_grad():
        yolo.model(torch.rand(4, 3, 160, 128))
    for hook in hooks:
        hook.remove()
    options = {"nms": True, "dynamic": True, "simplify": False, "imgsz": 160, "batch": 2}
    shutil.move(yolo.export(format="onnx", opset=17, **options), path)


def export_torchvision(model: Any, path: Path) -> None:
    axes = {"image": {1: "height", 2: "width"}}
    image = ([torch.rand(3, 120, 150)],)
    torch.onnx.export(
        model, image, path, opset_version=17, dynamo=False, input_names=["image"], dynamic_axes=axes
    )


def export_ssdlite(path: Path) -> None:
    model = detection.ssdlite320_mobilenet_v3_large(weights=None, weights_backbone=None)
    images = torch.rand(4, 3, 320, 320) * 2 - 1
    calibrate(model, lambda: model.head(list(model.backbone(images).values())))
    export_torchvision(model, path)


def export_faster_rcnn(path: Path) -> None:
    model = detection.fasterrcnn_mobilenet_v3_large_320_fpn(
        weights=None, weights_backbone=None, box_score_thresh=0.012
    )
    calibrate(model, lambda: model.backbone(torch.rand(4, 3, 160, 192) * 4 - 2))
    export_torchvision(model, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    exporters = {
        "yolo11n_nms": export_yolo,
        "ssdlite": export_ssdlite,
        "faster_rcnn": export_faster_rcnn,
    }
    for name, export in exporters.items():
        torch.manual_seed(0)
        export(folder / f"{name}.onnx")


if __name__ == "__main__":
    main()
