"""Draw time against rows for every tool, from the races on Fashion-MNIST: `scaling.py OUT.png`."""

import json
import sys

from matplotlib.figure import Figure
from race import RESULTS

from tsne_cli.plots.palette import COLORS

NAMES = {
    "tsne": "tsne",
    "manifolds": "manifolds-rs",
    "h2pack": "tsne-h2pack",
    "intelex": "scikit-learn-intelex",
    "opentsne": "openTSNE",
    "sklearn": "scikit-learn",
    "umap": "UMAP",
    "pacmap": "PaCMAP",
}

if __name__ == "__main__":
    races = {
        int(name.split("-")[1]): tools
        for name, tools in json.loads(RESULTS.read_text()).items()
        if name.startswith("fashion-") and "+" not in name
    }
    figure = Figure((7, 4.5), layout="constrained")
    axes = figure.subplots()
    for (tool, name), color in zip(NAMES.items(), COLORS, strict=False):
        if sizes := sorted(rows for rows in races if tool in races[rows]):
            seconds = [races[rows][tool]["seconds"] for rows in sizes]
            axes.loglog(sizes, seconds, "o-", c=color, label=name)
    axes.set(xlabel="rows of Fashion-MNIST, 50 columns", ylabel="seconds, whole process")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(sys.argv[1], dpi=120)
