"""Says in words what a tick, a cross or a check box says."""

import re

CHECKED, UNCHECKED = "☒", "☐"
DONE, NOT_DONE = "Done: ", "Not done: "

_YES, _NO = "✓✔✅☑☒⊠🗹🗷", "✗✘✕✖❌❎☐"
_MARK = re.compile(f"([{_YES}{_NO}])[\ufe0e\ufe0f]?")
_NAME = re.compile(r".*[:?]\s")
_ANSWERS = {"yes", "no", "n/a", "true", "false"}


def in_words(text: str, mark_first: str = "{answer}: {label}") -> str:
    """`Covers: ☒ Fire ☐ Flood` becomes `Covers: Fire: Yes; Flood: No`."""
    if text.isascii() or len(parts := _MARK.split(text)) == 1:
        return text
    labels = [part.strip(" ,;/") for part in parts[::2]]
    answers = ["Yes" if mark in _YES else "No" for mark in parts[1::2]]
    if len(answers) == 1:
        before, after = labels
        if before and after and not before.endswith((":", "?")):
            return text  # a sentence on the sign itself, as in "Click ✓ to save"
        said = mark_first.format(answer=answers[0], label=after) if after else answers[0]
        return f"{before}{':' * (before[-1:] not in ':?')} {said}".strip()
    if labels[-1]:
        name = labels.pop(0)
    else:  # each box follows its label
        name = found[0].strip() if (found := _NAME.match(labels[0])) else ""
        labels = [labels[0].removeprefix(name).strip(), *labels[1:-1]]
    if not all(labels):
        return text
    choices = (
        label if label.lower() in _ANSWERS else f"{label}: {answer}"
        for label, answer in zip(labels, answers, strict=True)
        if answer == "Yes" or label.lower() not in _ANSWERS
    )
    return f"{name} {'; '.join(choices) or '(not answered)'}".strip()
