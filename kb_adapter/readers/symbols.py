"""The signs that Office stores as plain letters in the fonts Symbol and Wingdings."""

_SYMBOL = str.maketrans(
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-~£¥¬®°±²³´¶·¸¹º»¢åÖ×@",
    "αβχδεφγηιϕκλµνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ-∼≤∞←→°±″≥×∂•÷≠≡≈′∑√⋅≅",
)
_FONTS = {
    "symbol": _SYMBOL,
    "wingdings": str.maketrans("üûþýxo¨qrà", "✓✗☑☒☒☐☐☐☐→"),
    "wingdings 2": str.maketrans("POR£ST", "✓✗☑☐☒☒"),
    "webdings": str.maketrans("arc", "✓✗☐"),
}
# Office also keeps them in Unicode's private area.
_FROM_PRIVATE = {0xF000 + code: code for code in range(0x20, 0x100)}


def as_drawn(text: str, font: str | None) -> str:
    signs = _FONTS.get((font or "").lower())
    if signs is None:
        return text
    letters = text.translate(_FROM_PRIVATE)
    if signs is not _SYMBOL:  # the rest are ornaments
        letters = "".join(one for one in letters if ord(one) in signs or one.isspace())
    return letters.translate(signs)


def with_private_signs(text: str, font: str | None) -> str:
    """Where `font` draws only the characters of the private area."""
    return "".join(as_drawn(one, font) if ord(one) in _FROM_PRIVATE else one for one in text)
