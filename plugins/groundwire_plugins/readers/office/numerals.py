"""Numbers as lists show them."""

_ROMAN = dict(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ["m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"],
        strict=True,
    )
)
_LATIN = "abcdefghijklmnopqrstuvwxyz"
_ALPHABETS = {
    "letter": _LATIN,
    "alpha": _LATIN,
    "russian": "абвгдежзиклмнопрстуфхцчшщыэюя",
    "ideographtraditional": "甲乙丙丁戊己庚辛壬癸",
    "ganada": "가나다라마바사아자차카타파하",
}
_CHINESE = " 一二三四五六七八九"
_LARGEST = 3999


def numeral(number: int, style: str) -> str:
    """Write a number in a style as Word or PowerPoint names it. An unknown style gives digits."""
    name, text = style.lower(), str(number)
    if not 0 < number <= _LARGEST:
        return text
    if letters := next((letters for key, letters in _ALPHABETS.items() if key in name), None):
        times, at = divmod(number - 1, len(letters))
        text = letters[at] * (times + 1)
    elif "roman" in name:
        text = ""
        for value, sign in _ROMAN.items():
            times, number = divmod(number, value)
            text += sign * times
    elif "counting" in name and number < 100:
        tens, ones = divmod(number, 10)
        text = f"{_CHINESE[tens] * (tens > 1)}{'十' * (tens > 0)}{_CHINESE[ones]}".strip()
    elif "circle" in name and number <= 20:
        text = chr(ord("①") + number - 1)
    elif name == "ordinal":
        text += "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    elif name == "decimalzero":
        text = text.zfill(2)
    return text.upper() if "upper" in name or "Uc" in style else text
