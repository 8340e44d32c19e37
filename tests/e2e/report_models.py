"""Models for the tests of reports."""

from harness import parse_model, write_model

# One node of each fate, and a scale that is known only once the batch is.
STORY = """
g (float[batch,4] x) => (float[batch,4] y)
  <float[2] low = {1, 2}, float[2] high = {3, 4}, int64 first = {0}>
{
  doubled = Add(low, low)
  bias = Concat<axis = 0>(doubled, high)
  same = Identity(x)
  unused = Exp(x)
  shape = Shape(x)
  rows = Gather(shape, first)
  count = Cast<to = 1>(rows)
  scale = Exp(count)
  scaled = Mul(same, scale)
  sum = Add(scaled, bias)
  y = Tanh(sum)
}"""

# Each name, and how a report shows it.
HOSTILE_NAMES = {
    name: shown or name
    for name, shown in [
        ("</script><script>window.attacked = 1</script>", None),
        ('<img src=x onerror="window.attacked = 1">', None),
        ('"]; a -> b [label="\\N &lt; \\', None),
        ("\x1b[31mred\nline", "\\x1b[31mred\\x0aline"),
        ("<!--<script> /*SCRIPT*/ ${x} `", None),
        ("__proto__/constructor/größe 名前", None),
        ("not utf-8 ~~", "not utf-8 \\xff\\xc3"),
    ]
}


def hostile_model(folder):
    last = len(HOSTILE_NAMES)
    body = " ".join(f"v{i} = Sin(v{i - 1 if i else '_in'})" for i in range(last))
    model = parse_model(f"g (float[2] v_in) => (float[2] v{last - 1}) {{ {body} }}")
    for node, name in zip(model.graph.node, HOSTILE_NAMES, strict=True):
        node.name = name
    path = folder / "<b>hostile.onnx"
    path.write_bytes(model.SerializeToString().replace(b"~~", b"\xff\xc3"))
    return path


def layered_model(folder, layers, scoped=True):
    """Residual layers of ten nodes, half of them foldable, that all read one mask."""
    lines = ["mask = Cos(x0)"]
    for i in range(layers):
        lines += [f"c{i}_0 = Sin(w)", *(f"c{i}_{k} = Sin(c{i}_{k - 1})" for k in range(1, 5))]
        lines += [f"a{i} = Mul(x{i}, c{i}_4)", f"b{i} = Add(a{i}, mask)", f"d{i} = Softmax(b{i})"]
        lines += [f"e{i} = Tanh(d{i})", f"x{i + 1} = Add(e{i}, x{i})"]
    model = parse_model(
        f"g (float[2] x0) => (float[2] x{layers}) <float[2] w = {{1, 2}}> {{ {' '.join(lines)} }}"
    )
    for index, node in enumerate(model.graph.node[1:] if scoped else []):
        node.name = f"/stage.{index // 250}/layer.{index // 10}/{node.output[0]}"
    return write_model(folder / "layers.onnx", model)
