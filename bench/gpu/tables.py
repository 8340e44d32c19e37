"""The results as Markdown tables. A ratio is the peer's time over foldc's."""

from collections.abc import Iterable
from statistics import geometric_mean
from typing import Any

from blocks import BLOCKS

Row = dict[str, Any]
PEERS = {
    "untuned_ms": "untuned",
    "baseline_ms": "baseline foldc",
    "halves_ms": "foldc in fp16",
    "eager_ms": "eager",
    "graph_ms": "CUDA graph",
    "compiled_ms": "torch.compile",
    "onnxruntime_ms": "ONNX Runtime, 4 cores",
}


def table(header: list[str], rows: Iterable[list[object]]) -> str:
    lines: list[Iterable[object]] = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines) + "\n"


def movers_table(rows: list[Row]) -> str:
    return table(
        ["Operation", "foldc GB/s", "PyTorch GB/s", "Ratio", "Of a copy kernel", "Exact"],
        (
            [
                row["operation"],
                f"{row['foldc_gb_per_s']:.0f}",
                f"{row['torch_gb_per_s']:.0f}",
                f"{row['foldc_gb_per_s'] / row['torch_gb_per_s']:.2f}",
                f"{row['foldc_gb_per_s'] / row['copy_gb_per_s']:.0%}",
                "yes" if row["correct"] else "NO",
            ]
            for row in rows
        ),
    )


def peers_in(rows: list[Row]) -> dict[str, str]:
    return {key: title for key, title in PEERS.items() if any(key in row for row in rows)}


def networks_table(rows: list[Row]) -> str:
    def peer(row: Row, key: str) -> str:
        return f"{row[key]:.3f} ({row[key] / row['median_ms']:.2f})" if key in row else ""

    peers = peers_in(rows)
    return table(
        ["Network", "Precision", "Batch", "Launches", "Error", "foldc ms", *peers.values()],
        (
            [
                *(row[key] for key in ("network", "precision", "batch", "launches")),
                f"{row['error']:.0e}" + ("" if row["correct"] else " WRONG"),
                f"{row['median_ms']:.3f}",
                *(peer(row, key) for key in peers),
            ]
            for row in rows
        ),
    )


def means_table(rows: list[Row]) -> str:
    """Geometric means over the whole networks, with the least ratio."""
    groups: dict[tuple[str, int], list[Row]] = {}
    for row in rows:
        if row["network"] not in BLOCKS:
            groups.setdefault((row["precision"], row["batch"]), []).append(row)

    def mean(group: list[Row], key: str) -> str:
        if not all(key in row for row in group):
            return ""
        ratios = [row[key] / row["median_ms"] for row in group]
        return f"{geometric_mean(ratios):.2f} ({min(ratios):.2f})"

    peers = peers_in(rows)
    return table(
        ["Precision", "Batch", "Networks", *peers.values()],
        (
            [*key, len(group), *(mean(group, peer) for peer in peers)]
            for key, group in groups.items()
        ),
    )


def free_sizes_table(rows: list[Row]) -> str:
    return table(
        ["Network", "Shape", "Free ms", "Pinned ms", "Ratio", "Alike"],
        (
            [
                row["network"],
                "x".join(map(str, row["shape"])),
                f"{row['median_ms']:.3f}",
                f"{row['pinned_ms']:.3f}",
                f"{row['pinned_ms'] / row['median_ms']:.2f}",
                "yes" if row["correct"] else "NO",
            ]
            for row in rows
        ),
    )
