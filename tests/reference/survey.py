"""A command with every hook, and a `hitscan` that has it: `python -m reference.survey`.

It reads a file as text, and does as that says.
"""

import faulthandler
import json
import sys
from pathlib import Path

from hitscan.cli import console, main
from hitscan.cli.common.command import Command
from hitscan.cli.common.results import CommandResult
from hitscan.errors import InputError
from hitscan.jobs.batch.programs import ChildProgram

PROGRAM = ChildProgram((sys.executable, "-m", __name__), "", is_blender=False)


class SurveyCommand(Command):
    name = "survey"
    summary = "measure a file"
    report_options = ("html",)

    def features(self, options):
        return ()

    def add_arguments(self, parser):
        parser.add_argument("--html", type=Path)
        parser.add_argument("--most-letters", type=int, default=5)

    def validate(self, options):
        if options.most_letters < 0:
            raise InputError("--most-letters is negative")

    def run(self, options):
        text = options.file.read_text()
        if text == "crash":
            faulthandler._sigsegv()
        if not text:
            raise InputError(f"{options.file} is empty")
        errors = ["it is too long"] * (len(text) > options.most_letters)
        return CommandResult(
            text, {"letters": len(text)}, [], errors, attachments={"loud": text.upper()}
        )

    def finish(self, options, outcomes):
        rows = [[o.file.name, o.status, o.document, o.attachments(), o.error] for o in outcomes]
        with options.html.open("a") as report:
            report.write(json.dumps(rows))


if __name__ == "__main__":
    main._COMMANDS.append(SurveyCommand())
    console.main()
