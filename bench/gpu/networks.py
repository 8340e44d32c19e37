"""The networks to time, with seeded random weights, and their export to ONNX."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torchvision
from blocks import BLOCKS
from torch import Tensor, nn

CONVOLUTIONAL = (
    "resnet18",
    "resnet50",
    "squeezenet1_1",
    "googlenet",
    "densenet121",
    "mobilenet_v2",
)
# These run in fp16 alone.
OTHERS = (
    "efficientnet_b0",
    "regnet_y_800mf",
    "mobilenet_v3_large",
    "shufflenet_v2_x1_0",
    "resnext50_32x4d",
    "convnext_tiny",
    "bert_base",
    "vit_b_16",
    "swin_t",
    "whisper_base_encoder",
)
SEQUENCE = 128
FREE_AXES = {
    "resnet50": {0: "batch", 2: "height", 3: "width"},
    "bert_base": {0: "batch", 1: "length"},
}


@dataclass(frozen=True)
class Case:
    network: str
    batch: int
    precision: str

    def __str__(self) -> str:
        return f"{self.network}.{self.batch}.{self.precision}"


class Bert(nn.Module):
    def __init__(self, attention: str) -> None:
        import transformers  # Slow to import, and only this network needs it.

        super().__init__()
        config = transformers.BertConfig(use_cache=False)
        self.model = transformers.AutoModel.from_config(config, attn_implementation=attention)
        self.model.pooler = None

    def forward(self, tokens: Tensor) -> Tensor:
        return self.model(input_ids=tokens).last_hidden_state


class FusedBert(nn.Module):
    """The same layers with fused attention and no mask, whatever the library would choose."""

    def __init__(self, bert: Bert) -> None:
        super().__init__()
        self.model = bert.model

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.model.embeddings(input_ids=tokens)
        for layer in self.model.encoder.layer:
            own = layer.attention.self
            query, key, value = (
                project(x).unflatten(-1, (own.num_attention_heads, -1)).transpose(1, 2)
                for project in (own.query, own.key, own.value)
            )
            attended = nn.functional.scaled_dot_product_attention(query, key, value)
            x = layer.attention.output(attended.transpose(1, 2).flatten(2), x)
            x = layer.output(layer.intermediate(x), x)
        return x


class WhisperEncoder(nn.Module):
    def __init__(self, attention: str) -> None:
        import transformers

        super().__init__()
        config = transformers.WhisperConfig(
            d_model=512,
            encoder_layers=6,
            encoder_attention_heads=8,
            encoder_ffn_dim=2048,
            decoder_attention_heads=8,
        )
        whole = transformers.AutoModel.from_config(config, attn_implementation=attention)
        self.model = whole.encoder

    def forward(self, mels: Tensor) -> Tensor:
        return self.model(mels).last_hidden_state


def sample_input(network: str, batch: int) -> Tensor:
    generator = torch.Generator().manual_seed(batch)
    if network == "bert_base":
        return torch.randint(30000, (batch, SEQUENCE), generator=generator)
    shape: tuple[int, ...] = (80, 3000) if network == "whisper_base_encoder" else (3, 224, 224)
    if network in BLOCKS:
        shape = BLOCKS[network].input_shape
    return torch.randn(batch, *shape, generator=generator)


def skeleton(network: str, attention: str = "sdpa") -> nn.Module:
    if network == "bert_base":
        return Bert(attention).eval()
    if network == "whisper_base_encoder":
        return WhisperEncoder(attention).eval()
    if network in BLOCKS:
        return BLOCKS[network].make().eval()
    options = {"aux_logits": False, "init_weights": False} if network == "googlenet" else {}
    return torchvision.models.get_model(network, **options).eval()


def randomise(network: str, model: nn.Module) -> None:
    """Leaves no weight constant, and gives batch norms statistics that keep activations alive."""
    for parameter in model.parameters():
        if parameter.min() == parameter.max():
            parameter.add_(0.05 * torch.randn_like(parameter))
    norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm2d)]
    for norm in norms:
        norm.train().momentum = 1.0
    if norms:
        model(sample_input(network, 4))
    for norm in norms:
        # Exactly normalised random layers amplify rounding errors, as trained ones do not.
        norm.eval().running_var.mul_(1.5)


def export(network: str, batches: list[int], folder: Path) -> None:
    """Writes the model for both sides, and an input with its float64 result for each batch."""
    if all((folder / f"{network}.{batch}.y.npy").exists() for batch in batches):
        return
    torch.set_num_threads(2)
    torch.manual_seed(0)
    model = skeleton(network, attention="eager")
    with torch.no_grad():
        randomise(network, model)
    torch.save(model.state_dict(), folder / f"{network}.pt")
    torch.onnx.export(
        model,
        (sample_input(network, 1 if network in BLOCKS else 2),),
        folder / f"{network}.onnx",
        dynamo=False,
        opset_version=17,
        input_names=["x"],
        output_names=["y"],
        dynamic_axes={"x": FREE_AXES.get(network, {0: "batch"})},
    )
    model = model.cuda().double()
    with torch.no_grad():
        for batch in batches:
            x = sample_input(network, batch)
            np.save(folder / f"{network}.{batch}.x.npy", x.numpy())
            np.save(
                folder / f"{network}.{batch}.y.npy",
                model(x.cuda().double() if x.is_floating_point() else x.cuda())
                .float()
                .cpu()
                .numpy(),
            )


def relative_error(case: Case, result: np.ndarray, folder: Path) -> float:
    expected = np.load(folder / f"{case.network}.{case.batch}.y.npy").astype(np.float64)
    return float(np.linalg.norm(result - expected) / np.linalg.norm(expected))
