"""Ticks, tasks, tags and comments in web pages and Markdown, as wikis export them."""

from pathlib import Path

import pytest

from quco import QuCo
from reading import lines


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            '<ul class="inline-task-list"><li class="checked"><span>Paint</span><li>Dredge</ul>',
            ["Done: Paint", "Not done: Dredge"],
        ),
        (
            "<style>.to-do-children-checked {text-decoration: line-through}</style>"
            '<ul class="to-do-list"><li><div class="checkbox checkbox-on"></div> '
            '<span class="to-do-children-checked">Paint</span></li>'
            '<li><div class="checkbox checkbox-off"></div> <span>Dredge</span></li></ul>',
            ["Done: Paint", "Not done: Dredge"],
        ),
        (
            "<table><tr><th>Pier<th>Power<th>Water<th>Lit<tr><td>North"
            '<td><img class="emoticon emoticon-tick" alt="(tick)"><td><img alt="(error)">'
            '<td><div class="checkbox checkbox-on"></div></table>',
            ["Pier | Power | Water | Lit", "North | Yes | No | Yes"],
        ),
        (
            '<p>Takes: <span class="selected-value">Yachts</span>'
            '<span class="selected-value">Barges</span>',
            ["Takes: Yachts, Barges"],
        ),
        (
            "<p><input type=checkbox checked>Power <input type=checkbox>Water",
            ["Power: Yes; Water: No"],
        ),
        ('<p>Moor<div class="pageSection"><h2 id="comments">Comments:</h2><p>No</div>', ["Moor"]),
        ('<p>Moor<ol class="comment-list"><li>No</ol>', ["Moor"]),
        ('<section id="comments"><pre><span class="comment"># Moor</span></pre>', ["# Moor"]),
        (
            '<link rel="stylesheet" href="site.css"><p class="old">No<p class="old open">Moor',
            ["Moor"],
        ),
        ('<link rel="stylesheet" href="site.css"><p class="tab-pane">Moor', ["Moor"]),
        ('<link rel="stylesheet" href="//example.org/site.css"><p class="old">Moor', ["Moor"]),
        ("<style>@media print {p {display: none}}</style><p>Moor", ["Moor"]),
    ],
)
def test_a_web_page(body, expected):
    css = "@media screen {.old, .tab-pane {display: none}} .old.open {display: block}"
    Path("site.css").write_text(css)
    Path("a.html").write_text(body)
    assert lines("a.html") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It was 50%% full, and then 80%% full. %%No%%", ["It was 50%% full, and then 80%% full."]),
        ("- [x] Paint\n- [ ] Dredge", ["Done: Paint", "Not done: Dredge"]),
        ("- [x] Paint\n\n- [ ] Dredge", ["Done: Paint", "Not done: Dredge"]),
        ("- ✅ Power\n- ❌ Water\n- Lamps ✔️", ["Yes: Power", "No: Water", "Lamps: Yes"]),
        ("Dogs allowed: ☐ Yes ☒ No", ["Dogs allowed: No"]),
        ("Dogs allowed? Yes ☒ No ☐", ["Dogs allowed? Yes"]),
        ("Dogs allowed: ☐ Yes ☐ No", ["Dogs allowed: (not answered)"]),
        ("Press ✓ to save.", ["Press ✓ to save."]),
        ("```\n✓ built\n```", ["✓ built"]),
    ],
)
def test_markdown(text, expected):
    Path("a.md").write_text(text)
    assert lines("a.md") == expected


@pytest.mark.parametrize("line", ["- [ ] {}", "☐ {}"])
def test_the_words_beside_an_empty_box_are_no_fact(line):
    Path("a.md").write_text(line.format(text := "The harbour survey is complete."))
    assert QuCo(kb="a.md").check(text).sentences[0].status in ("unsupported", "unknown")
