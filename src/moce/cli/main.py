"""The commands, and how failures become one line and an exit status."""

import atexit
import gc
import io
import os
import sys
import warnings

import typer

from moce.cli import answering, cogsense, evaluating, extracting, serving, training, upkeep
from moce.cli.options import WithRay
from moce.schema.errors import InputError, MoceError

app = typer.Typer(
    help="Answer questions about images, and show the evidence.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(answering.answer)
app.command()(extracting.extract)
app.command(cls=WithRay)(answering.batch)
app.command()(serving.serve)
app.command("eval", cls=WithRay)(evaluating.evaluate)
app.command()(evaluating.compare)
app.command()(evaluating.diagnose)
app.command()(upkeep.experts)
app.command()(upkeep.cache)
for command in (training.sft, training.rl, training.ablate):
    cogsense.app.command()(command)
app.add_typer(cogsense.app, name="cogsense")


def main() -> None:
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # The collector would walk torch's objects again and again on the way in, and once more out.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="moce")
    except Exception as error:
        if os.environ.get("MOCE_DEBUG"):
            raise
        expected = isinstance(error, InputError | MoceError | OSError)
        message = (
            str(error)
            if expected
            else f"{type(error).__name__}: {error} (MOCE_DEBUG=1 shows where)"
        )
        from moce.cli.terminal import plain

        print(f"moce: {plain(message)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
