"""Draws the README's chart from the JSON that `python bench/gpu --compile fp16 --json` wrote."""

import argparse
import json
from pathlib import Path

from matplotlib import pyplot


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()
    rows = json.loads(options.results.read_text())["networks"]
    rows = [row for row in rows if "compiled_ms" in row and row["precision"] == "fp16"]
    networks = list(dict.fromkeys(row["network"] for row in rows))
    batches = sorted({row["batch"] for row in rows})

    pyplot.rcParams["svg.fonttype"] = "none"
    figure, panels = pyplot.subplots(
        1, len(batches), figsize=(9, 5), sharex=True, sharey=True, squeeze=False, layout="tight"
    )
    for batch, panel in zip(batches, panels[0], strict=True):
        chosen = [row for row in rows if row["batch"] == batch]
        positions = [networks.index(row["network"]) for row in chosen]
        ratios = [row["compiled_ms"] / row["median_ms"] for row in chosen]
        panel.bar_label(panel.barh(positions, ratios, color="#4fa3a5"), fmt="%.2f", padding=2)
        panel.axvline(1, color="black", linewidth=1)
        panel.set(title=f"Batch {batch}", xlabel="torch.compile's time over foldc's")
        panel.spines[["top", "right"]].set_visible(False)
    panel.set_yticks(range(len(networks)), networks)
    panel.invert_yaxis()
    figure.suptitle(
        f"Speed in fp16 beside torch.compile in a CUDA graph, on an {rows[0]['device']}"
    )
    figure.savefig(options.picture, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
