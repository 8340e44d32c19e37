"""Draws the README's chart from the JSON that `python bench/gpu --json` wrote."""

import argparse
import json
from pathlib import Path

from matplotlib import pyplot

COLOURS = {"fp32": "#1f5fa8", "tf32": "#4fa3a5", "fp16": "#e08a2e"}
BAR = 0.27


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()
    rows = json.loads(options.results.read_text())["networks"]
    rows = [row for row in rows if "graph_ms" in row]
    networks = list(dict.fromkeys(row["network"] for row in rows))
    batches = sorted({row["batch"] for row in rows})

    pyplot.rcParams["svg.fonttype"] = "none"
    figure, panels = pyplot.subplots(
        1, len(batches), figsize=(9, 4), sharex=True, sharey=True, squeeze=False, layout="tight"
    )
    for batch, panel in zip(batches, panels[0], strict=True):
        for place, (precision, colour) in enumerate(COLOURS.items()):
            chosen = [row for row in rows if (row["batch"], row["precision"]) == (batch, precision)]
            positions = [networks.index(row["network"]) + (place - 1) * BAR for row in chosen]
            ratios = [row["graph_ms"] / row["median_ms"] for row in chosen]
            panel.barh(positions, ratios, BAR, color=colour, label=precision)
        panel.axvline(1, color="black", linewidth=1)
        panel.set(title=f"Batch {batch}", xlabel="PyTorch's time over foldc's")
        panel.spines[["top", "right"]].set_visible(False)
    panel.set_yticks(range(len(networks)), networks)
    panel.invert_yaxis()
    panel.legend(frameon=False, loc="lower right")
    figure.suptitle(f"Speed beside PyTorch with cuDNN and CUDA graphs, on an {rows[0]['device']}")
    figure.savefig(options.picture, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
