"""The figures as Markdown tables and a chart."""

import math
from html import escape

OPERATIONS = ("search", "fetch", "folder", "verify", "convert", "ask")


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def table(heading, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, ["---"] * len(heading), *rows))


def peers_table(rows):
    def cells(row):
        return row.work, row.unit, figure(row.ours), row.peer, figure(row.theirs), f"{row.advantage:.1f}"

    return table(["Work", "Unit", "groundwire", "Peer", "Its figure", "Times better"], map(cells, rows))


def interfaces_table(usual, large):
    def cell(interface, operation):
        if operation not in usual[interface]:
            return ""
        small, big = usual[interface][operation], large[interface][operation]
        return f"{figure(small)} (×{big / small:.1f})"

    interfaces = sorted(usual, key=lambda name: name.startswith("Peak"))
    return table(
        ["Interface", *OPERATIONS], [[name, *(cell(name, op) for op in OPERATIONS)] for name in interfaces]
    )


def crowds_table(rates):
    rows = [[name, *map(figure, each.values())] for name, each in rates.items()]
    return table(["Interface", "Searches a second", "Fetches a second"], rows)


def chart(rows):
    """Draw each advantage as a bar from parity, on a logarithmic scale."""

    def x(times):
        return round(400 + 60 * math.log2(times))

    height = 24 * len(rows) + 60
    parts = [f'<rect width="780" height="{height}" fill="#fff"/>']
    for times in (0.5, 1, 2, 4, 8, 16, 32):
        parts += [
            f'<path d="M{x(times)} 30V{height - 26}" stroke="{"#555" if times == 1 else "#ddd"}"/>',
            f'<text x="{x(times)}" y="{height - 10}" text-anchor="middle">{times}×</text>',
        ]
    parts.append(f'<text x="{x(1)}" y="18" font-weight="bold">Times better than the peer in the table</text>')
    for place, row in enumerate(rows):
        y, (left, right) = 36 + 24 * place, sorted((x(1), x(row.advantage)))
        colour = "#2a6f97" if row.advantage >= 1 else "#bc4b26"
        parts += [
            f'<text x="300" y="{y + 12}" text-anchor="end">{escape(row.work)}</text>',
            f'<rect x="{left}" y="{y}" width="{right - left}" height="16" fill="{colour}"/>',
            f'<text x="{right + 6}" y="{y + 12}">{row.advantage:.1f}×</text>',
        ]
    frame = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 {height}"'
    return f'<svg {frame} font-family="sans-serif" font-size="12">\n' + "\n".join(parts) + "\n</svg>\n"
