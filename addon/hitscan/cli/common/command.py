"""What the command line asks of a command's module, and the parsers that it makes of them.

A module has SUMMARY, `add_arguments(parser)` and `run(options)`, which does one file. It may have:

- KINDS and NEED_NO_FILE, for a command of two words. `add_arguments` then also takes the kind.
- REPORTS, the options that name a file for `finish` to write. Any other path but --out is an input.
- `add_formats(group)`, for options that stand in place of --json.
- `before(options)`, called once before any work, to refuse bad options.
- `finish(options, outcomes)`, called once after all files, even if there is one and it was bad.
- `features(options)`, whose kernels a batch compiles first. It is called with Blender loaded.
- `out_ending(options)`, which follows each file's name in a batch's --out. Without one, each file
  gets a folder.

In a batch, `before` and `finish` run in a process that may have no Blender, with `options.file`
as None. There and in `run`, `options.is_batch` is true.
"""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from .arguments import Parser, usage_of
from .batch_options import add_batch_arguments
from .flags import add_count
from .results import Outcome


class Command(NamedTuple):
    """One thing that can be run, such as `trace` or `bake sky`."""

    words: tuple[str, ...]
    module: ModuleType
    parser: argparse.ArgumentParser

    @property
    def reports(self) -> Iterable[str]:
        """The options that name what `finish` writes."""
        return getattr(self.module, "REPORTS", ())

    def features(self, options: argparse.Namespace) -> list[str]:
        """Those whose kernels the module may call."""
        return self.module.features(options) if hasattr(self.module, "features") else []

    def out_ending(self, options: argparse.Namespace) -> str:
        """What follows each file's name in a batch's --out."""
        return self.module.out_ending(options) if hasattr(self.module, "out_ending") else ""

    def before(self, options: argparse.Namespace) -> None:
        """Let the module refuse its options."""
        if hasattr(self.module, "before"):
            self.module.before(options)

    def finish(self, options: argparse.Namespace, outcomes: Sequence[Outcome]) -> None:
        """Let the module see how every file ended."""
        if hasattr(self.module, "finish"):
            self.module.finish(options, outcomes)


def _command(parent: Any, words: tuple[str, ...], module: ModuleType, summary: str) -> Command:
    parser = parent.add_parser(words[-1], help=summary, description=summary)
    parser.add_argument(
        "files",
        type=Path,
        nargs="*" if words[-1] in getattr(module, "NEED_NO_FILE", ()) else "+",
        metavar="FILE",
        help="a .blend, glTF, FBX, OBJ or USD file; or many, or folders of them",
    )
    module.add_arguments(parser, *words[1:])
    add_count(parser, "--frame", "go to this frame first")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print one JSON document")
    if hasattr(module, "add_formats"):
        module.add_formats(formats)
    add_batch_arguments(parser)
    parser.usage = usage_of(parser)
    return Command(words, module, parser)


def add_commands(parser: Parser, modules: Mapping[str, ModuleType]) -> list[Command]:
    """Give the program's parser these commands."""
    commands = []
    parent = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in modules.items():
        if not hasattr(module, "KINDS"):
            commands.append(_command(parent, (name,), module, module.SUMMARY))
            continue
        group = parent.add_parser(name, help=module.SUMMARY, description=module.SUMMARY)
        kinds = group.add_subparsers(title=f"what to {name}", metavar="KIND", required=True)
        commands += [_command(kinds, (name, k), module, text) for k, text in module.KINDS.items()]
    return commands
