"""`moce serve`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from moce.cli.options import PipelineFlags, with_pipeline_flags


@with_pipeline_flags()
def serve(
    flags: PipelineFlags,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8765,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs a key in MOCE_SERVE_KEY.")
    ] = "127.0.0.1",
    queue: Annotated[
        int, Option(min=1, metavar="N", help="The most questions waiting or being answered.")
    ] = 64,
    max_body: Annotated[int, Option(min=1, metavar="MB", help="The largest request.")] = 32,
    store: Annotated[
        Path | None, Option(metavar="FOLDER", help="Where jobs and their files are kept.")
    ] = None,
    max_store: Annotated[int, Option(min=1, metavar="MB", help="The most that they take.")] = 2000,
    keep: Annotated[
        int,
        Option(
            min=1, max=3650, metavar="DAYS", help="How long after its last change a job is kept."
        ),
    ] = 14,
) -> None:
    """Keep the models loaded, behind a web page and an OpenAI-compatible API."""
    from moce.cli.terminal import show_logs
    from moce.models.libraries import import_extra

    show_logs()
    for package in ("fastapi_offline", "python_multipart", "uvicorn"):
        import_extra(package, "serve")
    from moce.server.guard import KEY_VARIABLE, AccessRules
    from moce.server.serve import StoreOptions, run

    rules = AccessRules(os.environ.get(KEY_VARIABLE, "").strip(), queue, max_body * 1_000_000)
    run(flags.build(), host, port, rules, StoreOptions(store, max_store * 1_000_000, keep))
