"""``bnlab explore``: the workbench, or one page that needs no Python."""

import argparse
import signal
import sys
import threading
from contextlib import closing, suppress

from bnlab.cli.arguments import Commands, add_include_rows, titles
from bnlab.cli.terminal import note, say
from bnlab.errors import BnlabError
from bnlab.output import check_output


def register(commands: Commands) -> None:
    parser = commands.add(
        "explore",
        run,
        help="open the workbench, or write a page of live models",
        description="Open the workbench in a browser, served on this computer only. With -o, "
        "write the models into one page that works offline instead.",
    )
    add = parser.add_argument
    add("inputs", nargs="*", metavar="FILE", help="tables, models, networks or saved work")
    add("--target", metavar="NODE", help="the class, or the node to ask about")
    add("--port", type=int, default=0, metavar="N", help="to serve on (default: any that is free)")
    add("--no-browser", action="store_true", help="only print the workbench's address")
    add("-o", "--output", metavar="PAGE.html", help="write a page, and serve nothing")
    add("--rows", metavar="DATA", help="put into the page the rows that the models disagree on")
    add("--title", default="", metavar="TEXT", help="the page's heading")
    add_include_rows(parser)


def run(args: argparse.Namespace) -> None:
    if args.output is None:
        if args.rows or args.title:
            raise BnlabError("--rows and --title are for a page. Add -o page.html.")
        _serve(args)
    elif args.port or args.no_browser:
        raise BnlabError("--port and --no-browser are for the workbench. Leave out -o.")
    else:
        _write(args)


def _write(args: argparse.Namespace) -> None:
    from bnlab.explorer.page import check_page_name, explore
    from bnlab.formats.networks.files import load_any
    from bnlab.formats.opening import SPECIAL_MODELS

    check_page_name(args.output)
    check_output(args.output, *args.inputs, *filter(None, [args.rows]))
    if not args.inputs:
        raise BnlabError("Name a saved classifier or a network to put on the page.")
    loaded = (load_any(path, *SPECIAL_MODELS) for path in args.inputs)
    models = dict(zip(titles(args.inputs), loaded, strict=True))
    explore(
        models,
        path=args.output,
        rows=args.rows,
        target=args.target,
        title=args.title,
        include_rows=args.include_rows,
    )
    note(args.output, label="wrote")


def _serve(args: argparse.Namespace) -> None:
    import webbrowser

    from bnlab.workbench.bench import Bench, own_folder
    from bnlab.workbench.server import Server
    from bnlab.workbench.start import open_inputs

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the bench is closed.
    with suppress(KeyboardInterrupt), own_folder() as folder, closing(Bench(folder)) as bench:
        server = Server(bench, args.port)
        bench.warm_up()
        open_inputs(bench, args.inputs, args.target)
        say(server.address)
        sys.stdout.flush()
        note(
            "The workbench is at that address until you press Ctrl+C. Start it in this folder "
            f"again to go on with the work, which is kept in {folder}."
        )
        if not args.no_browser:
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.run()
