"""The commands, and how failures become one line and an exit status."""

import atexit
import gc
import io
import os
import sys
import warnings

import typer

from moce.cli import answer, check, cogsense, evaluate, experts, extract, serve, settings
from moce.cli.options import WithRay
from moce.models.threads import share_cores
from moce.schema.errors import InputError, MoceError

app = typer.Typer(
    help="Answer questions about images, and show the evidence.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(answer.answer)
app.command()(check.check)
app.command(cls=WithRay)(extract.extract)
app.command()(extract.tables)
app.command(cls=WithRay)(answer.batch)
app.command()(serve.serve)
app.command("eval", cls=WithRay)(evaluate.evaluate)
app.command()(evaluate.scorecard)
app.command()(evaluate.compare)
app.command()(evaluate.diagnose)
app.command()(settings.settings)
app.command()(experts.experts)
app.command()(experts.cache)
app.add_typer(cogsense.app, name="cogsense")


def main() -> None:
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
        os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    share_cores()
    # A model's pass gives up the interpreter at each step, and would wait 5 ms to get it back.
    sys.setswitchinterval(0.0002)
    # The collector would walk torch's objects again and again on the way in, and once more out.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        try:
            app(prog_name="moce")
        finally:
            _flush_results()
    except Exception as error:
        if os.environ.get("MOCE_DEBUG"):
            raise

        from moce.cli.terminal import plain

        print(f"moce: {plain(_message(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


def _flush_results() -> None:
    """Flush standard output now. At exit, a full disk would give a traceback and status 120."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(1)
        raise MoceError(f"standard output: {error.strerror}") from error


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, InputError | MoceError | OSError):
        return str(error)
    return f"{type(error).__name__}: {error} (MOCE_DEBUG=1 shows where)"
