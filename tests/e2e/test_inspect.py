"""`foldc inspect` and --report as text, JSON and DOT."""

import json
import shlex

import onnx
import pytest
from harness import foldc, parse_model, required_program, run, write_model
from report_models import HOSTILE_NAMES, STORY, hostile_model


@pytest.fixture
def story(tmp_path):
    return write_model(tmp_path / "story.onnx", STORY)


def inspect(model, *flags):
    return json.loads(foldc("inspect", model, "--format", "json", *flags).stdout)


def node_named(report, name):
    (node,) = (node for node in report["before"]["nodes"] if node["name"] == name)
    return node


def optimized_node_count(model, folder, *flags):
    foldc("optimize", model, "-o", folder / "out.onnx", *flags)
    return len(onnx.load(folder / "out.onnx").graph.node)


def test_json_tells_each_fate(story):
    report = inspect(story)
    assert report["version"] == 1
    assert report["before"]["node_count"] == len(onnx.load(story).graph.node)
    fates = {name: node_named(report, name)["fate"] for name in ("bias", "same", "unused", "y")}
    assert fates == {"bias": "folded", "same": "removed", "unused": "removed", "y": "kept"}


@pytest.mark.parametrize("name", ["bias", "doubled"])
def test_a_folded_node_leads_to_its_constant(story, name):
    report = inspect(story)
    (constant,) = node_named(report, name)["folded_into"]
    assert report["after"]["values"][constant]["preview"] == "[2, 4, 3, 4]"


def test_the_counts_are_those_of_optimize(story, tmp_path):
    after = inspect(story)["after"]
    assert after["node_count"] == optimized_node_count(story, tmp_path)
    assert sum(after["operators"].values()) == after["node_count"]


def test_explain_shows_a_result_that_was_folded_away(story):
    text = foldc("inspect", story, "--explain", "doubled").stdout
    assert '"doubled" float[2] = [2, 4]\n' in text
    assert "folded into" in text


def test_explain_names_the_kernel_and_what_is_fused(story):
    text = foldc("inspect", story, "--input-shape", "x:2,4", "--explain", "y").stdout
    assert 'Kept: its input "' in text
    assert 'fused with   Add "sum"' in text


def test_explain_suggests_names(story):
    assert '"doubled"' in foldc("inspect", story, "--explain", "doub", status=2).stderr


def test_a_dimension_gains_what_its_remedy_gains(story, tmp_path):
    blocker = inspect(story)["blockers"][0]
    assert (blocker["kind"], blocker["reason"]) == ("dimension", '"batch" is not pinned')
    flags = shlex.split(blocker["remedy"].removeprefix("for example "))
    gain = optimized_node_count(story, tmp_path) - optimized_node_count(story, tmp_path, *flags)
    assert blocker["gain"] == gain > 0
    assert not inspect(story, *flags)["blockers"]


def test_the_size_budget_is_a_blocker(tmp_path):
    model = write_model(
        tmp_path / "big.onnx",
        """g (float[1000,10000] x) => (float[1000,10000] y)
           <float[1] start = {1}, int64[2] shape = {1000, 10000}, int64 axis = {1}>
           { wide = Expand(start, shape)  ramp = CumSum(wide, axis)  y = Mul(x, ramp) }""",
    )
    blocker = inspect(model, "--no-kernels")["blockers"][0]
    assert blocker["reason"].startswith('Expand "wide"')
    assert "--size-threshold" in blocker["remedy"]
    assert blocker["gain"] == 2


def test_overridable_initializers_are_a_blocker(tmp_path):
    model = parse_model(
        "g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}>"
        "{ a = Exp(w)  b = Sin(a)  y = Mul(x, b) }"
    )
    (blocker,) = inspect(write_model(tmp_path / "m.onnx", model))["blockers"]
    assert (blocker["remedy"], blocker["gain"]) == ("--freeze-initializers", 2)


def test_a_setting_is_a_blocker(tmp_path):
    model = """g (float[4] x, int64 sr) => (float[4] y) <int64 wide = {16000}> {
        c = Equal(sr, wide)  y = If<then_branch = a () => (float[4] p) { p = Exp(x) },
                                    else_branch = b () => (float[4] q) { q = Sin(x) }>(c) }"""
    report = inspect(write_model(tmp_path / "m.onnx", model))
    assert any("--input-value sr=" in blocker["remedy"] for blocker in report["blockers"])


@pytest.mark.parametrize(
    ("body", "removed"),
    [
        ("y = Concat<axis = 0>(x, x)", False),
        ("a = Softmax(x)  b = LogSoftmax(x)  c = Concat<axis = 0>(a, b)  y = Softmax(c)", True),
    ],
)
def test_a_concat_is_removed_only_if_no_kernel_copies_for_it(tmp_path, body, removed):
    model = write_model(tmp_path / "m.onnx", f"g (float[4,64] x) => (float[8,64] y) {{ {body} }}")
    nodes = inspect(model)["before"]["nodes"]
    assert [node["concat_removed"] for node in nodes if node["op"] == "Concat"] == [removed]


def test_text_has_every_part(story):
    text = foldc("inspect", story).stdout
    for part in ("x  float[batch,4]", "All nodes", "Changes", "--input-shape x:", "OpenCL plan"):
        assert part in text


def test_text_says_why_a_model_is_not_compiled(tmp_path):
    model = """<ir_version: 8, opset_import: ["" : 17, "my" : 1]>
        g (float[2] x) => (float[2] y) { a = Exp(x)  y = my.Odd(a) }"""
    text = foldc("inspect", write_model(tmp_path / "m.onnx", model)).stdout
    for part in ("Not compiled", "my.Odd", "--outputs a"):
        assert part in text


def test_profile_times_every_step(story):
    plan = inspect(story, "--input-shape", "x:2,4", "--profile")["plan"]
    assert plan["device"]
    assert plan["steps"]
    for step in plan["steps"]:
        assert step["microseconds"] > 0
        assert "kernel" in "".join(plan["sources"][piece] for piece in step["sources"])


def test_optimize_and_compile_write_reports(story, tmp_path):
    foldc("optimize", story, "-o", tmp_path / "o.onnx", "--report", tmp_path / "o.json")
    written = json.loads((tmp_path / "o.json").read_text())
    assert written["after"] == inspect(story, "--no-kernels")["after"]
    foldc("compile", story, "--input-shape=2,4", "-o", tmp_path, "--report", tmp_path / "c.json")
    assert node_named(json.loads((tmp_path / "c.json").read_text()), "y")["steps"]


@pytest.mark.parametrize(("report", "status"), [("r.pdf", 2), ("missing/r.json", 1)])
def test_a_report_that_cannot_be_written_leaves_no_model(story, tmp_path, report, status):
    foldc(
        "optimize", story, "-o", tmp_path / "o.onnx", "--report", tmp_path / report, status=status
    )
    assert not (tmp_path / "o.onnx").exists()


def test_a_report_never_replaces_the_model(story):
    content = story.read_bytes()
    foldc("inspect", story, "--format", "json", "-o", story, status=2)
    assert story.read_bytes() == content


def test_names_reach_no_terminal_as_controls(tmp_path):
    model = hostile_model(tmp_path)
    text = foldc("inspect", model).stdout + foldc("inspect", model, "--explain", "v3").stdout
    assert "\\x1b" in text
    assert "\x1b" not in text


def test_graphviz_reads_names_as_text(tmp_path):
    foldc("inspect", hostile_model(tmp_path), "-o", tmp_path / "m.dot")
    drawing = json.loads(run(required_program("dot"), "-Tjson", tmp_path / "m.dot").stdout)
    before = [item for item in drawing["objects"] if item["name"].startswith("before_")]
    assert len(before) == len(HOSTILE_NAMES) + 2
    lines = {part.get("text") for item in before for part in item["_ldraw_"]}
    assert set(HOSTILE_NAMES.values()) <= lines
