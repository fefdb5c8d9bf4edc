"""`quco train`"""

import argparse
from pathlib import Path
from typing import Any

from quco.cli.running import Commands, positive, print_json
from quco.cli.tables import table

_RECIPE: dict[str, dict[str, Any]] = {
    "with_paragraphs": {"action": "store_true", "help": "show a question's own paragraphs"},
    "temperature": {"metavar": "T", "help": "of the answers (default: 0.6)"},
    "epochs": {"metavar": "N", "help": "default: 4"},
    "batch": {"metavar": "N", "help": "answers in a step (default: 8)"},
    "samples": {"metavar": "N", "help": "ratings drawn for each answer (default: 16)"},
    "learning_rate": {"metavar": "R", "help": "at the start; it falls to 0 (default: 0.0003)"},
    "kl_weight": {"metavar": "W", "help": "holds it near the untrained model (default: 0.05)"},
    "entropy_weight": {"metavar": "W", "help": "keeps it trying other ratings (default: 1)"},
    "rank": {"metavar": "N", "help": "of the LoRA adapter (default: 8)"},
    "layers": {"metavar": "N", "help": "adapt only the last N, which is faster"},
    "seed": {"metavar": "N", "help": "default: 0"},
}


def add_command(commands: Commands) -> None:
    summary = "teach a Transformers model to say how sure it is; the same command resumes"
    parser = commands.add_parser("train", help=summary, description=summary)
    parser.add_argument("questions", nargs="+", type=Path, help="files of questions and answers")
    parser.add_argument("--model", required=True, metavar="M")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="for the adapter")
    parser.add_argument("--limit", type=positive, metavar="N", help="the first N of each file")
    parser.add_argument(
        "--hold-out", type=float, default=0.2, metavar="SHARE", help="of each file (default: 0.2)"
    )
    parser.add_argument("--json", action="store_true")
    for name, option in _RECIPE.items():
        parser.add_argument(f"--{name.replace('_', '-')}", **option)
    parser.set_defaults(run=_train)


def _train(arguments: argparse.Namespace) -> int:
    from pydantic import ValidationError

    from kb_adapter.base.errors import QuCoError, needs_extra
    from quco.cli.progress import progress_bar
    from quco.grading.questions import read_questions

    if not 0 <= arguments.hold_out < 1:
        raise QuCoError("--hold-out is a share from 0 to under 1")
    questions, held_out, seen = [], [], set[str]()
    for path in arguments.questions:
        own = list({q.text: q for q in read_questions(path) if q.text not in seen}.values())
        own = own[: arguments.limit]
        seen.update(question.text for question in own)
        cut = len(own) - int(len(own) * arguments.hold_out)
        questions += own[:cut]
        held_out += own[cut:]
    with needs_extra("train", "quco train"):
        from quco.training.doubt.training import Recipe, train
    given = {name: value for name in _RECIPE if (value := getattr(arguments, name)) is not None}
    try:
        recipe = Recipe(model=arguments.model, **given)
    except ValidationError as error:
        first = error.errors()[0]
        raise QuCoError(f"--{str(first['loc'][0]).replace('_', '-')}: {first['msg']}") from None
    scores = train(recipe, questions, held_out, arguments.out, progress_bar)
    if arguments.json:
        print_json(scores)
    else:
        print(
            *[table("held out", scores)][: len(scores)], f"Use --adapter {arguments.out}", sep="\n"
        )
    return 0
