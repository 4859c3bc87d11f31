"""The passages of a text that best answer a query."""

from groundwire.text.words import terms


def select_passages(text: str, query: str, max_chars: int) -> str:
    """Return the passages that best answer the query, in the text's order and within `max_chars`."""
    wanted, lines = set(terms(query)), text.splitlines()
    chosen, room = [], max_chars
    for index in sorted(range(len(lines)), key=lambda index: -len(wanted.intersection(terms(lines[index])))):
        if lines[index] and len(lines[index]) < room:
            chosen.append(index)
            room -= len(lines[index]) + 1
    return "\n".join(lines[index] for index in sorted(chosen))
