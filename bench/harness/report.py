"""The results as Markdown."""

from collections.abc import Iterator
from statistics import median

from harness.bench import medians
from harness.measures import MEASURES
from harness.measures.figure import Figure
from harness.results import FormatEntry, Results
from harness.standings import Standing, by_source

FORMAT_RATIO_MAX = 3


def markdown(results: Results) -> str:
    sources = by_source(results)
    figures = [*_race_figures(sources), *(figure for name in MEASURES for figure in results.measures.get(name, []))]
    parts = [
        f"{results.orders:,} orders on {results.machine}. Each figure is the median of its runs.",
        markdown_table(
            "Contestant|From|Output|Events/s:|Wall s:|CPU s:|Broker CPU s:|Peak MiB:|Time against accrue:|Range:"
            "|Runs:|Columns agreed:",
            [_contestant(standing, standings[0]) for standings in sources.values() for standing in standings],
        ),
        markdown_table("Measure|Figure:|Range:|Must:|Goal:|Meets", [_figure(figure) for figure in figures]),
        markdown_table(
            f"Input|Keys|MB:|Wall s:|CPU s:|ns a byte:|Ratio:|Ratio ≤ {FORMAT_RATIO_MAX}|ns an event:|Ratio an event:",
            [_format(entry, results.formats[0]) for entry in results.formats],
        ),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def markdown_table(heads: str, rows: list[list[str]]) -> str:
    """A head that ends with a colon is aligned right."""
    names = heads.split("|")
    lines = [[name.rstrip(":") for name in names], ["--:" if name.endswith(":") else "---" for name in names], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def _contestant(standing: Standing, first: Standing) -> list[str]:
    contestant, cost = standing.contestant, standing.cost
    return [
        *(contestant.title, contestant.source, contestant.output),
        *(f"{round(standing.rate, -3):,.0f}", f"{cost.wall_seconds:.2f}", f"{cost.cpu_seconds:.1f}"),
        f"{cost.broker_cpu_seconds:.1f}" if contestant.source == "Kafka" else "",
        f"{cost.peak_bytes / 2**20:,.0f}",
        f"{first.rate / standing.rate:.2f}×" if first.is_accrue else "",
        "{:.2f} to {:.2f}×".format(*standing.times_against(first)) if first.is_accrue and standing is not first else "",
        *(str(len(standing.entry.runs)), str(standing.entry.columns_agreed)),
    ]


def _race_figures(sources: dict[str, list[Standing]]) -> Iterator[Figure]:
    for source, name, must, goal in (("Kafka", "accrue-kafka", 7, 10), ("files", "accrue-files", 1.6, 2)):
        standings = sources.get(source, [])
        if not standings or (ours := standings[0]).name != name:
            continue
        if best := next((standing for standing in standings if not standing.is_accrue), None):
            title = f"From {source} to Parquet, against the fastest peer ({best.contestant.title})"
            yield Figure(
                title, ours.rate / best.rate, "×", must, goal, more_is_better=True, spread=best.times_against(ours)
            )
        peaks = [cost.peak_bytes / 2**20 for cost in ours.entry.runs]
        yield Figure(f"Peak memory from {source}", median(peaks), "MiB", 512, 384, spread=(min(peaks), max(peaks)))


def _figure(figure: Figure) -> list[str]:
    return [figure.title, figure.spelled(), figure.spelled_spread(), *figure.spelled_targets(), _verdict(figure)]


def _verdict(figure: Figure) -> str:
    if figure.must is None:
        return ""
    return "goal" if figure.meets(figure.goal) else "must" if figure.meets(figure.must) else "**neither**"


def _format(entry: FormatEntry, plain: FormatEntry) -> list[str]:
    cost = medians(entry.runs)
    nanos, plain_nanos = 1e9 * cost.wall_seconds, 1e9 * medians(plain.runs).wall_seconds
    ratio = nanos / entry.input_bytes / (plain_nanos / plain.input_bytes)
    return [
        *(entry.title, entry.keys, f"{entry.input_bytes / 1e6:,.1f}", f"{cost.wall_seconds:.2f}"),
        *(f"{cost.cpu_seconds:.2f}", f"{nanos / entry.input_bytes:.2f}", f"{ratio:.2f}"),
        "yes" if ratio <= FORMAT_RATIO_MAX else "**no**",
        *(f"{nanos / entry.events:,.0f}", f"{nanos / entry.events / (plain_nanos / plain.events):.2f}"),
    ]
