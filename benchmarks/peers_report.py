"""The tables and the plot of peers.py."""

from typing import Any

from matplotlib.figure import Figure

Runs = list[dict[str, Any]]
TITLES = {"fasterrisk": "Scale 1, against FasterRisk", "imodels": "Free scale, against imodels"}


def proof_cells(theirs: dict[str, Any], ours: dict[str, Any]) -> dict[str, str]:
    return {
        "FasterRisk, s": f"{theirs['seconds']:.2f}",
        "Ours, s": f"{ours['seconds']:.2f}",
        "Ratio": f"{ours['seconds'] / theirs['seconds']:.2f}",
        "Its loss, own scale": f"{theirs['loss']:.6f}",
        "Our loss, scale 1": f"{ours['loss']:.6f}",
    }


def match_cells(theirs: dict[str, Any], ours: dict[str, Any]) -> dict[str, str]:
    matched = ours["seconds_to_match"]
    return {
        "imodels' loss": f"{theirs['loss']:.6f}",
        "Our loss": f"{ours['loss']:.6f}",
        "imodels, s": f"{theirs['seconds']:.2f}",
        "Ours as good, s": "never" if matched is None else f"{matched:.2f}",
        "Ratio": "" if matched is None else f"{matched / theirs['seconds']:.1f}",
        "Ours in all, s": f"{ours['seconds']:.1f}",
    }


def by_peer(runs: Runs) -> dict[str, Runs]:
    return {peer: own for peer in TITLES if (own := [run for run in runs if run["peer"] == peer])}


def tables(runs: Runs) -> str:
    parts = []
    for peer, own in by_peer(runs).items():
        cells = proof_cells if peer == "fasterrisk" else match_cells
        rows = [
            {"Set": run["set"], "Items": str(run["size"])}
            | cells(run["theirs"], run["ours"])
            | {"Status": run["ours"]["status"], "Gap": f"{run['ours']['gap']:.1%}"}
            for run in own
        ]
        rule = ["---" if name in ("Set", "Status") else "--:" for name in rows[0]]
        lines = ["| " + " | ".join(line) + " |" for line in (rows[0], rule, *(row.values() for row in rows))]
        parts += [f"### {TITLES[peer]}", "\n".join(lines)]
    return "\n\n".join(parts)


def draw(runs: Runs) -> Figure:
    """Put each case on a line, with a mark at the time of the peer's fit, of our first card as good, and of our end."""
    groups = by_peer(runs)
    figure = Figure(figsize=(8, 1.6 + 0.5 * len(groups) + 0.24 * len(runs)), layout="constrained")
    heights = [len(own) for own in groups.values()]
    panels = figure.subplots(len(groups), squeeze=False, sharex=True, height_ratios=heights)[:, 0]
    for axes, (peer, own) in zip(panels, groups.items(), strict=True):
        ours = [run["ours"] for run in own]
        marks = [
            ("the peer's unproved fit", "s", "tab:orange", [run["theirs"]["seconds"] for run in own]),
            (
                "our first card as good",
                "|",
                "tab:blue",
                [o["seconds_to_match"] if peer == "imodels" else None for o in ours],
            ),
            ("our proof", "o", "tab:blue", [o["seconds"] if o["status"] == "optimal" else None for o in ours]),
            (
                "our time limit, with a gap",
                "x",
                "tab:gray",
                [None if o["status"] == "optimal" else o["seconds"] for o in ours],
            ),
        ]
        for label, marker, colour, seconds in marks:
            axes.plot(seconds, range(len(own)), marker, color=colour, label=label, markersize=7, markeredgewidth=2)
        axes.set_yticks(range(len(own)), [f"{run['set']}, {run['size']} items" for run in own])
        axes.set(title=TITLES[peer], xscale="log", ylim=(len(own) - 0.5, -0.5))
        axes.grid(color="0.9")
    panels[-1].set_xlabel("Seconds")
    figure.legend(
        *panels[-1].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False, fontsize=9
    )
    return figure
