"""Networks for tests: thin ones of well-known designs with seeded weights, and published ones."""

import numpy as np
import onnx
from harness import write_model
from onnx import helper


class Builder:
    """Adds layers as PyTorch exports them. A tensor is its name, and its channels are kept here."""

    def __init__(self, side):
        picture = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 3, side, side])
        self.graph = helper.make_graph([], "network", [picture], [])
        self.random = np.random.default_rng(0)
        self.channels = {"x": 3}

    def constant(self, values, dtype="f4"):
        name = f"w{len(self.graph.initializer)}"
        self.graph.initializer.append(onnx.numpy_helper.from_array(np.array(values, dtype), name))
        return name

    def weight(self, *shape):
        return self.constant(self.random.normal(0, np.prod(shape[1:]) ** -0.5, shape))

    def node(self, op, *inputs, channels=None, **attributes):
        name = f"v{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(op, inputs, [name], **attributes))
        self.channels[name] = channels or self.channels[inputs[0]]
        return name

    def conv(self, x, channels, side, stride=1, group=1):
        weight = self.weight(channels, self.channels[x] // group, side, side)
        options = {"pads": [side // 2] * 4, "strides": [stride] * 2, "group": group}
        return self.node("Conv", x, weight, channels=channels, **options)

    def norm(self, x):
        scale, variance = self.random.uniform(0.5, 1.5, (2, self.channels[x]))
        bias, mean = self.random.normal(0, 0.1, (2, self.channels[x]))
        return self.node(
            "BatchNormalization", x, *map(self.constant, (scale, bias, mean, variance))
        )

    def layer(self, x, *arguments):
        return self.node("Relu", self.norm(self.conv(x, *arguments)))

    def pool(self, x, stride=2):
        return self.node("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4, strides=[stride] * 2)

    def concat(self, *parts):
        return self.node("Concat", *parts, axis=1, channels=sum(map(self.channels.get, parts)))

    def classify(self, x):
        pooled = self.node("Flatten", self.node("GlobalAveragePool", x))
        return self.node("Gemm", pooled, self.weight(10, self.channels[x]), transB=1)


def resnet50(net):
    x = net.pool(net.layer("x", 8, 7, 2))
    for stage, blocks in enumerate((3, 4, 6, 3)):
        width = 8 << stage
        for block in range(blocks):
            stride = 2 if stage > 0 and block == 0 else 1
            inner = net.layer(net.layer(x, width, 1), width, 3, stride)
            inner = net.norm(net.conv(inner, 4 * width, 1))
            if block == 0:
                x = net.norm(net.conv(x, 4 * width, 1, stride))
            x = net.node("Relu", net.node("Add", inner, x))
    return net.classify(x)


def densenet121(net):
    x = net.pool(net.layer("x", 16, 7, 2))
    for stage, layers in enumerate((6, 12, 24, 16)):
        if stage > 0:
            x = net.conv(net.node("Relu", net.norm(x)), net.channels[x] // 2, 1)
            x = net.node("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2])
        features = [x]
        for _ in range(layers):
            inner = net.layer(net.node("Relu", net.norm(net.concat(*features))), 32, 1)
            features.append(net.conv(inner, 8, 3))
        x = net.concat(*features)
    return net.classify(net.node("Relu", net.norm(x)))


def squeezenet(net):
    x = net.layer("x", 16, 3, 2)
    for width in (16, 32):
        squeezed = net.layer(net.pool(x), width // 2, 1)
        x = net.concat(net.layer(squeezed, width, 1), net.layer(squeezed, width, 3))
    return net.classify(x)


def googlenet(net):
    x = net.pool(net.layer("x", 16, 7, 2))
    for width in (16, 32):
        x = net.concat(
            net.layer(x, width, 1),
            net.layer(net.layer(x, width, 1), 2 * width, 3),
            net.layer(net.layer(x, width // 2, 1), width, 3),
            net.layer(net.pool(x, 1), width, 1),
        )
    return net.classify(x)


def shufflenet(net):
    x = net.layer(net.pool(net.layer("x", 24, 3, 2)), 24, 1)
    for _ in range(2):
        bounds = [net.constant([at], "i8") for at in (0, 12, 24, 1)]
        kept, used = (
            net.node("Slice", x, *bounds[i : i + 2], bounds[3], channels=12) for i in (0, 1)
        )
        used = net.layer(net.norm(net.conv(net.layer(used, 12, 1), 12, 3, 1, 12)), 12, 1)
        x = net.node("Reshape", net.concat(kept, used), net.constant([1, 2, 12, 16, 16], "i8"))
        x = net.node("Transpose", x, perm=[0, 2, 1, 3, 4])
        x = net.node("Reshape", x, net.constant([1, 24, 16, 16], "i8"))
    return net.classify(x)


def unet(net):
    top = net.layer("x", 8, 3)
    middle = net.layer(net.pool(top), 16, 3)
    x = net.layer(net.pool(middle), 32, 3)
    for skip in (middle, top):
        width = net.channels[skip]
        weight = net.weight(net.channels[x], width, 2, 2)
        x = net.node("ConvTranspose", x, weight, strides=[2, 2], channels=width)
        x = net.layer(net.concat(skip, x), width, 3)
    return net.conv(x, 2, 1)


NETWORKS = {
    make.__name__: make for make in (resnet50, densenet121, squeezenet, googlenet, shufflenet, unet)
}


def write_network(name, folder):
    """Returns the model's path."""
    net = Builder(side=64)
    net.graph.output.append(onnx.ValueInfoProto(name=NETWORKS[name](net)))
    model = helper.make_model(net.graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return write_model(folder / f"{name}.onnx", onnx.shape_inference.infer_shapes(model))


def published(repository, file):
    """The path of a file from Hugging Face, which its client keeps in a cache."""
    from huggingface_hub import hf_hub_download  # Slow to import.

    return hf_hub_download(repository, file)


def minilm(file="model.onnx"):
    return published("Xenova/all-MiniLM-L6-v2", f"onnx/{file}")


def minilm_inputs(batch=2, length=24):
    """The last quarter of the tokens is padding, for which exporters add the least float."""
    tokens = np.random.default_rng(0).integers(0, 30522, (batch, length))
    mask = np.ones_like(tokens)
    mask[:, -length // 4 :] = 0
    return {"input_ids": tokens, "attention_mask": mask, "token_type_ids": tokens % 2}
